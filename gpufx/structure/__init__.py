"""Olszewski's structure detectors: the best split of a series into six shapes."""
