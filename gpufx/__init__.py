"""Readable time-series features and classifiers, on NVIDIA GPUs and on laptops."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that importing gpufx costs nothing.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
