"""The model file: a zip archive of ``model.json`` and numbered ``.npy`` arrays."""

import io
import json
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

import gpufx
from gpufx._files import whole_file
from gpufx._limits import MemoryLimitError, require_host_memory
from gpufx.storage import codec
from gpufx.storage.state import FORMAT, NewerFormatError

_INDEX = "model.json"


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write an estimator to one file, which appears whole or not at all.

    Parameters
    ----------
    model : estimator
        Any of gpufx's, or one of scikit-learn's that is plain data: trees, forests, linear models
        and pipelines of these. Anything else is refused by name.
    path : str or path

    Examples
    --------
    >>> X, y = gpufx.datasets.make_cylinder_bell_funnel(30, random_state=0)
    >>> gpufx.save(gpufx.ShapeWaveClassifier().fit(X, y), "shapes.gpufx")
    >>> gpufx.load("shapes.gpufx").score(X, y)
    1.0
    """
    write_model(model, path, {})


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. Unlike a pickle, the file cannot run code.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        A ValueError says if the file is damaged, or from a newer gpufx.

    Examples
    --------
    >>> gpufx.save(gpufx.FourierFeatures(2), "features.gpufx")
    >>> gpufx.load("features.gpufx")
    FourierFeatures(n_components=2)
    """
    return read_model(path)[0]


def write_model(model: Any, path: str | os.PathLike[str], notes: dict[str, Any]) -> None:
    """`notes` are kept beside the model."""
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"model must be an estimator, got a {type(model).__name__}")
    if not (target := Path(path).expanduser()).resolve().parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    arrays: list[np.ndarray] = []
    content = codec.encode([model, notes], arrays)
    index = {
        "format": FORMAT,
        "gpufx": gpufx.__version__,
        "arrays": len(arrays),
        "content": content,
    }
    with (
        whole_file(target) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_INDEX, json.dumps(index))
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)


def read_model(path: str | os.PathLike[str]) -> tuple[Any, dict[str, Any]]:
    with Path(path).expanduser().open("rb") as file:
        try:
            return _read(zipfile.ZipFile(file))
        except NewerFormatError as error:
            raise ValueError(f"{path}: {error}") from None
        except MemoryLimitError:
            raise
        except Exception as error:  # zipfile, zlib, json, NumPy and the codec each have their own
            cause = f"{type(error).__name__}: {error}"
            raise ValueError(f"{path} is damaged, or is no gpufx model ({cause})") from error


def _read(archive: zipfile.ZipFile) -> tuple[Any, dict[str, Any]]:
    size = sum(entry.file_size for entry in archive.infolist())
    require_host_memory(size, "the model", "load it on a larger machine")
    index = json.loads(archive.read(_INDEX))
    if index["format"] > FORMAT:
        raise NewerFormatError(index["format"])
    # Reading an entry whole checks its CRC.
    entries = (io.BytesIO(archive.read(f"{number}.npy")) for number in range(index["arrays"]))
    arrays = [np.lib.format.read_array(entry, allow_pickle=False) for entry in entries]
    model, notes = codec.decode(index["content"], arrays)
    return model, notes
