"""Readable time-series features and classifiers, on NVIDIA GPUs and on laptops."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that importing gpufx costs nothing. __init__.pyi lists them for
# type checkers.
_HOMES = {
    "_config": ["config_context", "get_config", "set_config"],
    "_limits": ["MemoryLimitError"],
    "classifiers.cws": ["CWSClassifier"],
    "classifiers.neighbors": ["NearestNeighborClassifier"],
    "classifiers.shape_wave": ["ShapeWaveClassifier"],
    "classifiers.structure": ["StructureClassifier"],
    "distances.pairwise": ["pairwise_distances"],
    "evaluation": ["Comparison", "Gains", "compare_classifiers", "sharpshooter_gains"],
    "features.baselines": ["FourierFeatures", "IdentityFeatures", "WaveletFeatures"],
    "features.profiles": ["ShapeProfile", "WaveletProfile"],
    "features.structure": ["StructureFeatures"],
    "io.dataset": ["read_dataset"],
    "gaps": ["fill_gaps"],
    "io.series": ["read_series"],
    "io.ucr": ["fetch_ucr"],
    "plot.sharpshooter": ["plot_sharpshooter"],
    "structure.chain_code": ["chain_code_profile"],
    "structure.costs.table": ["segment_costs"],
    "structure.segmentation": ["Segmentation"],
    "structure.segmenting": ["segment"],
    "structure.shapes": ["SHAPES"],
    "wavelet.coherence": ["Coherence", "coherence", "partial_coherence"],
    "wavelet.cross": ["CrossWavelet", "cross_wavelet"],
    "wavelet.inverse": ["icwt"],
    "wavelet.modulation": ["ModulationReport"],
    "wavelet.search": ["ScaleSearch", "scale_search"],
    "wavelet.transform": ["WaveletTransform", "cwt"],
    "wavelet.variance": ["phase_variance"],
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = ["datasets", *_HOME_OF]


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("gpufx.datasets")
    if name not in _HOME_OF:
        raise AttributeError(f"module 'gpufx' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"gpufx.{_HOME_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
