"""Results that survive an interruption, and the options that the experiments share."""

import argparse
import json
from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from bench.harness import data_folder


def options(description, names=None, default=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help="which sets or signals to run")
    parser.add_argument("--results", type=Path, default=Path(__file__).parents[1] / "results")
    chosen = parser.parse_args()
    try:
        names = names or sorted(path.name for path in (data_folder() / "ucr").iterdir())
    except ModuleNotFoundError as error:
        parser.error(str(error))
    if unknown := set(chosen.names) - set(names):
        parser.error(f"unknown: {', '.join(unknown)}; choose from {', '.join(names)}")
    chosen.names = chosen.names or list(default or names)
    return chosen


def resume(path, function, keys, processes=1):
    """{key: function(*key)}. Each result is a line of `path`, and is not computed again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    # What follows the last line break was cut off by an interruption.
    whole = path.read_bytes().rpartition(b"\n")[0]
    done = {tuple(key): value for key, value in map(json.loads, whole.splitlines())}
    missing = [key for key in dict.fromkeys(keys) if key not in done]
    results = Parallel(processes, return_as="generator")(delayed(function)(*key) for key in missing)
    with path.open("r+b") as file:
        file.seek(file.truncate(len(whole) + bool(whole)))
        for key, value in zip(
            missing, tqdm(results, path.stem, len(missing), disable=None), strict=True
        ):
            file.write(json.dumps([key, value]).encode() + b"\n")
            file.flush()
            done[key] = value
    return {key: done[key] for key in keys}
