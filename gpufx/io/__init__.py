"""Reading users' files. Missing values become NaN, which `fill_gaps` fills."""
