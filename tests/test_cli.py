import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import gpufx
from gpufx.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, time = np.random.default_rng(0), np.arange(120)
    wave = np.sin(2 * np.pi * (time - [[0], [2]]) / 12) + 0.1 * rng.normal(size=(2, 120))
    log = {"=1+1": np.repeat([3, 9], [50, 70]), "$x^{$": wave[0], "lagged": wave[1]}
    pd.DataFrame(log, pd.date_range("2024-01-01", periods=120, name="day")).to_csv("log.csv")
    X, y = gpufx.datasets.make_synthetic_control(36, 30, random_state=0)
    labels = pd.Series(y, name="label").replace({"normal": "=1+1", "cyclic": "$x^{$"})
    table = pd.DataFrame(X, labels)
    table[:24].to_csv("train.csv")
    table[24:].to_csv("test.csv")
    table[24:].to_csv("new.csv", index=False, header=False)


def run(*arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_segments_in_the_files_own_time(tmp_path):
    rows = json.loads(run("segment", "log.csv", "-c", "=1+1", "--format", "json"))["rows"]
    assert [(r["first"][:10], r["last"][:10], r["a"], r["b"]) for r in rows] == [
        ("2024-01-01", "2024-02-19", 3, None),
        ("2024-02-20", "2024-04-29", 9, None),
    ]
    assert run("segment", "log.csv", "-n", "2", "-o", "out.csv", "--plot", "out.svg") == ""
    assert pd.read_csv("out.csv")["series"].tolist()[::2] == ["'=1+1", "$x^{$", "lagged"]
    assert "$x^{$" in (tmp_path / "out.svg").read_text()


def test_coherence_finds_the_lag():
    text = run(
        "coherence",
        "log.csv",
        "-c",
        "$x^{$",
        "-c",
        "lagged",
        "--surrogates",
        "20",
        "--format",
        "csv",
        "--plot",
        "c.png",
    )
    table = pd.read_csv(io.StringIO(text))
    row = table.iloc[(table["period"] - 12).abs().argmin()]
    assert row["lag"] == pytest.approx(2, abs=0.2) and row["significant"] == 1


def test_features_equal_the_librarys():
    table = pd.read_csv(
        io.StringIO(run("features", "train.csv", "-n", "2", "--format", "csv", "--plot", "f.png"))
    )
    expected = gpufx.StructureFeatures(n_segments=2).fit_transform(
        gpufx.read_dataset("train.csv")[0]
    )
    np.testing.assert_allclose(table.iloc[:, 1:], expected)
    assert table["label"][0] == "'=1+1" and "24 series" in run(
        "features", "train.csv", "--kind", "fourier"
    )


@pytest.mark.parametrize("method", ["shapewave", "tree", "cws", "dtw"])
def test_classify(method):
    result = json.loads(
        run("classify", "train.csv", "test.csv", "--method", method, "--format", "json")
    )
    assert (
        result["accuracy"] == np.mean([r["label"] == r["predicted"] for r in result["rows"]]) > 0.3
    )
    assert f"Accuracy {result['accuracy']:.4f}" in run(
        "classify", "train.csv", "test.csv", "--method", method, "--plot", "c.png"
    )
    new = json.loads(
        run(
            "classify",
            "train.csv",
            "new.csv",
            "--unlabelled",
            "--method",
            method,
            "--format",
            "json",
        )
    )
    assert [r["predicted"] for r in new["rows"]] == [r["predicted"] for r in result["rows"]]


def test_segment_leaves_gaps_out_and_coherence_needs_the_flag(tmp_path):
    (tmp_path / "gap.csv").write_text("year,x,y\n1990,1,2\n1991,,1\n1992,3,5\n1995,6,1\n1996,7,0\n")
    (row,) = json.loads(run("segment", "gap.csv", "-c", "x", "--format", "json"))["rows"]
    assert (row["shape"], row["slope"], row["last"]) == ("straight", pytest.approx(1), 1996)
    assert "year 1991; use --fill-gaps" in CliRunner().invoke(main, ["coherence", "gap.csv"]).stderr


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--joint", {"joint": True}),
        ("-n shared", {"n_segments": "shared"}),
        ("--noise 0.1 --penalty 3", {"noise": 0.1, "penalty": 3}),
        ("--noise 9 --noise 0.1 --noise 0.3", {"noise": [9, 0.1, 0.3]}),
        ("--shape Straight,sinusoidal --exact --even", {"shape": ["straight", "sinusoidal"]}),
    ],
)
def test_segments_flags_equal_the_librarys_options(flags, options):
    text = run("segment", "log.csv", *flags.split(), "--format", "csv", "--plot", "out.png")
    table, expected = (
        pd.read_csv(io.StringIO(text)),
        gpufx.segment(gpufx.read_series("log.csv"), **options),
    )
    assert table["shape"].tolist() == expected.describe()["shape"].tolist()
    np.testing.assert_allclose(table["level"], expected.describe()["level"], atol=1e-12)


def test_a_repeated_hour_is_taken_in_file_order(data):
    path = data / "changepoints" / "nab" / "machine_temperature_system_failure.csv.gz"
    result = CliRunner().invoke(main, ["segment", str(path), "--format", "csv"])
    assert pd.read_csv(io.StringIO(result.stdout))["samples"].sum() == 22_695
    assert result.stderr.count("repeats") == 1 and "2014-01-07 02:00:00 repeats" in result.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "segment absent.csv",
        "segment log.csv -n many",
        "segment log.csv -n 500",
        "segment log.csv -c nothing",
        "segment log.csv --bogus",
        "segment log.csv --noise -1",
        "segment log.csv --noise 1 --noise 2",
        "segment log.csv --per soon --plot out.png",
        "segment log.csv -o log.csv",
        "segment log.csv -o nowhere/out.csv",
        "segment log.csv --plot out.xyz",
        "segment log.csv --encoding klingon",
        "coherence log.csv",
        "classify train.csv log.csv",
    ],
)
def test_mistakes_give_one_line_and_change_no_file(tmp_path, arguments):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = CliRunner().invoke(main, arguments.split(), catch_exceptions=False)
    assert result.exit_code != 0 and result.stdout == "" and result.stderr.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def half(figure, path, **_):
        path.write_text("half")
        raise OSError("disk full")

    (tmp_path / "old.png").write_text("whole")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", half)
    assert CliRunner().invoke(main, ["segment", "log.csv", "--plot", "old.png"]).exit_code == 1
    assert (tmp_path / "old.png").read_text() == "whole" and not list(tmp_path.glob(".*"))


def test_info_and_demo(tmp_path):
    assert "gpu " in run("info")
    assert float(run("demo").split("accuracy ")[1][:5]) > 0.9
    assert (tmp_path / "gpufx-demo.png").read_bytes()[:4] == b"\x89PNG"


@pytest.mark.parametrize("method", ["shapewave", "tree", "dtw"])
def test_fit_then_predict_with_and_without_labels(method):
    assert "6 classes" in run("fit", "train.csv", "-o", "m.gpufx", "--method", method)
    scored, plain, direct = (
        json.loads(run(*arguments, "--format", "json"))
        for arguments in (
            ("predict", "m.gpufx", "test.csv"),
            ("predict", "m.gpufx", "new.csv"),
            ("classify", "train.csv", "test.csv", "--method", method),
        )
    )
    assert scored == direct and "accuracy" not in plain
    assert [r["predicted"] for r in plain["rows"]] == [r["predicted"] for r in direct["rows"]]


@pytest.mark.parametrize("header", [True, False])
def test_fit_then_predict_numbers(header, tmp_path):
    rng = np.random.default_rng(0)
    targets = rng.uniform(0, 3, 80).round(1)  # so few values that a reader takes them for labels
    table = pd.DataFrame(rng.normal(size=(80, 30)) + 4 * targets[:, None], targets).add_prefix("t")
    for name, rows, index in (
        ("a", table[:70], True),
        ("b", table[70:], True),
        ("c", table[70:], False),
    ):
        rows.rename_axis("target").to_csv(f"{name}.csv", header=header, index=index)
    assert "numbers from" in run("fit", "a.csv", "-o", "m.gpufx", *["--label", "0"] * (not header))
    scored = json.loads(run("predict", "m.gpufx", "b.csv", "--format", "json", "--plot", "why.png"))
    plain = pd.read_csv(io.StringIO(run("predict", "m.gpufx", "c.csv", "--format", "csv")))
    assert scored["rmse"] < 0.3 and (tmp_path / "why.png").exists()
    assert plain["predicted"].tolist() == pytest.approx([r["predicted"] for r in scored["rows"]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "train.csv", "-o", "train.csv"], "already read"),
        (["fit", "train.csv", "-o", "m", "--task", "regress"], "train.csv"),
        (["predict", "train.csv", "test.csv"], "no gpufx model"),
    ],
)
def test_mistakes_with_models(arguments, message):
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code and message in result.stderr and result.stderr.count("\n") == 1


@pytest.mark.parametrize("stray", ["n/a", "about 3", ""])
def test_a_stray_word_does_not_turn_targets_into_classes(stray):
    table = pd.DataFrame(np.random.default_rng(0).random((20, 6))).add_prefix("t")
    table.insert(0, "target", [stray, *np.arange(19) / 4])
    table.to_csv("stray.csv", index=False)
    result = CliRunner().invoke(main, ["fit", "stray.csv", "-o", "m.gpufx"])
    assert result.exit_code == 1 and "series 0" in result.stderr
