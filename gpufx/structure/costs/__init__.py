"""The costs of segments."""
