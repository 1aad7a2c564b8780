"""The Morlet transform, Pienaar's cross-wavelet similarity, and the tools built on them."""
