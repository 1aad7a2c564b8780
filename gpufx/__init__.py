"""Readable time-series features and classifiers, on NVIDIA GPUs and on laptops."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "_config": ["config_context", "get_config", "set_config"],
    "structure.costs": ["segment_costs"],
    "structure.segmentation": ["Segmentation", "segment"],
    "structure.shapes": ["SHAPES"],
    "wavelet.transform": ["WaveletTransform", "cwt", "icwt"],
    "wavelet.cross": ["CrossWavelet", "cross_wavelet"],
    "wavelet.coherence": ["Coherence", "coherence"],
    "wavelet.search": ["ScaleSearch", "scale_search"],
    "wavelet.variance": ["phase_variance"],
}


def __getattr__(name):
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"gpufx.{home}"), name)
    raise AttributeError(name)
