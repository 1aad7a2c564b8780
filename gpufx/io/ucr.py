"""Sets of the UCR and UEA archives, from the web or from a local copy."""

import re
import zipfile
from pathlib import Path
from typing import Any

from gpufx._config import setting
from gpufx.io.dataset import parse_dataset, read_dataset
from gpufx.io.text import FileError, FilePath, naming

ARCHIVE_URL = "https://timeseriesclassification.com/aeon-toolkit/{name}.zip"
_PARTS = ("TRAIN", "TEST")
_SUFFIXES = (".ts", ".tsv", ".txt", ".arff", ".csv", "")


def fetch_ucr(
    name: str,
    folder: FilePath | None = None,
    *,
    cache: FilePath | None = None,
    url: str = ARCHIVE_URL,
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
    url : str
        The address of the zip file, with ``{name}`` in it.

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
    else:
        path = _download(name, cache, url.format(name=name))
        with naming(path), zipfile.ZipFile(path) as archive:
            texts = (archive.read(member).decode("utf-8-sig") for member in _members(archive, name))
            train, test = map(parse_dataset, texts)
    return *train, *test


def _local_file(folder: Path, name: str, part: str) -> Path:
    for place in folder / name, folder:
        for suffix in _SUFFIXES:
            for path in (place / f"{name}_{part}{suffix}{packed}" for packed in ("", ".gz")):
                if path.is_file():
                    return path
    raise FileNotFoundError(f"no {name}_{part} file in {folder / name} or {folder}")


def _members(archive: zipfile.ZipFile, name: str) -> list[str]:
    held = {Path(member).name: member for member in archive.namelist()}
    try:
        return [held[f"{name}_{part}.ts"] for part in _PARTS]
    except KeyError as error:
        raise FileError(f"it holds no {error}") from None


def _download(name: str, cache: FilePath | None, url: str) -> str:
    import pooch

    def download_whole(url: str, target: str, owner: Any) -> None:
        # No checksums are published, so a file must open before it enters the cache.
        try:
            pooch.HTTPDownloader(progressbar=bool(setting("progress")))(url, target, owner)
            with zipfile.ZipFile(target) as archive:
                if archive.testzip() is not None:
                    raise zipfile.BadZipFile("a checksum is wrong")
                _members(archive, name)
        except (OSError, zipfile.BadZipFile, FileError) as error:
            raise OSError(f"could not download {name} from {url}: {error}") from error

    folder = pooch.os_cache("gpufx") if cache is None else cache
    return pooch.retrieve(url, None, f"{name}.zip", folder, downloader=download_whole)
