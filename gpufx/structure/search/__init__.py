"""The searches for the partition of least cost."""
