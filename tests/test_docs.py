"""Every example in the docstrings and the manual runs, and gives what it shows."""

import ast
import doctest
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

import gpufx
from gpufx.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PUBLIC = [getattr(gpufx, name) for name in gpufx.__all__ if name != "datasets"]
PUBLIC += [
    getattr(gpufx.datasets, name) for name in dir(gpufx.datasets) if name.startswith("make_")
]


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    pyplot.close("all")


def assert_examples_hold(text, names):
    test = doctest.DocTestParser().get_doctest(text, names, "example", None, 0)
    assert (
        doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
        .run(test, clear_globs=False)
        .failed
        == 0
    )
    names.update(test.globs)


@pytest.mark.parametrize(
    "item", [item for item in PUBLIC if ">>>" in item.__doc__], ids=lambda item: item.__name__
)
def test_docstrings(item):
    assert_examples_hold(item.__doc__, {"gpufx": gpufx, "np": np, "Path": Path})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_manual(page):
    names, text = {}, page.read_text(encoding="utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, flags=re.DOTALL):
        if language == "python":
            exec(code, names)
        elif language == "pycon":
            assert_examples_hold(code, names)
        elif language == "console":
            for command, shown in re.findall(r"^\$ gpufx (.*)\n([^$]*)", code, flags=re.MULTILINE):
                result = CliRunner().invoke(main, shlex.split(command))
                assert result.exit_code == 0 and shown.split() in ([], result.stdout.split()), (
                    result.output
                )
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_every_public_name_is_typed_and_listed():
    stub = ast.parse((ROOT / "gpufx" / "__init__.pyi").read_text())
    typed = {
        alias.name for node in stub.body if isinstance(node, ast.ImportFrom) for alias in node.names
    }
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs" / "api.md").read_text(encoding="utf-8")))
    assert typed == set(gpufx.__all__) <= listed
