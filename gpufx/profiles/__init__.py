"""Dense summaries of where shapes fit and oscillations occur, for the profile transformers."""
