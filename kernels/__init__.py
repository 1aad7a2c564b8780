"""The CUDA sources, installed as ``gpufx.kernels``."""
