"""Sets of the UCR and UEA archives, from the web or from a local copy."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from gpufx._config import setting
from gpufx.io.dataset import parse_cases, read_dataset
from gpufx.io.text import FileError, FilePath, decode, naming
from gpufx.io.zenodo import RECORDS

ARCHIVE_URL = "https://timeseriesclassification.com/aeon-toolkit/{name}.zip"
ZENODO_URL = "https://zenodo.org/records/{record}/files/{file}"
_PARTS = ("TRAIN", "TEST")
_SUFFIXES = (".ts", ".tsv", ".txt", ".arff", ".csv", "")


def fetch_ucr(
    name: str,
    folder: FilePath | None = None,
    *,
    cache: FilePath | None = None,
    url: str | None = None,
) -> tuple[Any, Any, Any, Any]:
    """One set's default split, as ``X_train, y_train, X_test, y_test``.

    Parameters
    ----------
    name : str
        Such as "GunPoint".
    folder : path, optional
        A local archive, with ``NAME_TRAIN`` and ``NAME_TEST`` files in it or in its ``NAME``
        folder. Nothing is downloaded then.
    cache : path, optional
        Where downloads are kept; by default the user's cache folder.
    url : str, optional
        The address of a zip file, with ``{name}`` in it. By default the set's record on Zenodo
        is tried, and then the archive's own site.

    Examples
    --------
    >>> for part in "TRAIN", "TEST":
    ...     _ = Path(f"Tiny_{part}.tsv").write_text("1\\t0.5\\t2\\n2\\t1.5\\t0\\n")
    >>> gpufx.fetch_ucr("Tiny", folder=".")[1]
    array([1, 2])
    """
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise ValueError(f"name must be a data set's name such as 'GunPoint', got {name!r}")
    if folder is not None:
        train, test = (read_dataset(_local_file(Path(folder), name, part)) for part in _PARTS)
        return *train, *test
    import pooch

    place, failure = Path(pooch.os_cache("gpufx") if cache is None else cache), ""
    if url is None and name in RECORDS and not (place / f"{name}.zip").exists():
        try:
            return _from_zenodo(name, place)
        except OSError as error:
            failure = f"{error}; and "
    try:
        path = _download(f"{name}.zip", place, (url or ARCHIVE_URL).format(name=name), _unpack)
    except OSError as error:
        raise OSError(f"{failure}{error}") from error
    with naming(path):
        return _unpack(path, f"{name}.zip")


def _from_zenodo(name: str, place: Path) -> tuple[Any, Any, Any, Any]:
    files = (f"{name}_{part}.ts" for part in _PARTS)
    urls = {file: ZENODO_URL.format(record=RECORDS[name], file=file) for file in files}
    paths = [
        _download(file, place, url, lambda path, _: read_dataset(path))
        for file, url in urls.items()
    ]
    return *read_dataset(paths[0]), *read_dataset(paths[1])


def _local_file(folder: Path, name: str, part: str) -> Path:
    for place in folder / name, folder:
        for suffix in _SUFFIXES:
            for path in (place / f"{name}_{part}{suffix}{packed}" for packed in ("", ".gz")):
                if path.is_file():
                    return path
    raise FileNotFoundError(f"no {name}_{part} file in {folder / name} or {folder}")


def _unpack(path: str, file: str) -> tuple[Any, Any, Any, Any]:
    with zipfile.ZipFile(path) as archive:
        held = {Path(member).name: member for member in archive.namelist()}
        wanted = [f"{Path(file).stem}_{part}.ts" for part in _PARTS]
        if absent := [member for member in wanted if member not in held]:
            raise FileError(f"it holds no {absent[0]!r}")
        train, test = (parse_cases(decode(archive.read(held[member]))) for member in wanted)
    return train.X, train.y, test.X, test.y


def _download(file: str, place: Path, url: str, check: Callable[[str, str], Any]) -> str:
    import pooch

    def download_whole(url: str, target: str, owner: Any) -> None:
        # With no checksum at hand, a file must open before it enters the cache.
        try:
            pooch.HTTPDownloader(progressbar=bool(setting("progress")))(url, target, owner)
            check(target, file)
        except (OSError, zipfile.BadZipFile, ValueError) as error:
            raise OSError(f"could not download {file} from {url}: {error}") from error

    return pooch.retrieve(url, None, file, place, downloader=download_whole)
