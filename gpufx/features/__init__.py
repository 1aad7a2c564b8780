"""scikit-learn transformers from series to features with readable names."""
