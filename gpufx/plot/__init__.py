"""Plots on Matplotlib. Each takes `ax`, or makes a figure, and returns the axes."""
