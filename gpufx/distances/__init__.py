"""Distances between series: the cross-wavelet terms, and the usual ones to compare them with."""
