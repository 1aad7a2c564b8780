"""The choice among partitions: what is noise, and what is a change."""
