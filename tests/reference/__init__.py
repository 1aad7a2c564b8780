"""Brute force, written from the definitions. Nothing here imports gpufx."""
