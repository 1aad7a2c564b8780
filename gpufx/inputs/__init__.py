"""One way in: arrays, frames, DataArrays and collections become values plus labels."""
