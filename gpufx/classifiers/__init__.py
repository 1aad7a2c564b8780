"""scikit-learn classifiers of series."""
