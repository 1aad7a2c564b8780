"""The one model under `ShapeWaveClassifier` and `ShapeWaveRegressor`."""
