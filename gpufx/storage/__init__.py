"""What a stored estimator holds, the file that holds it, and the migration of old pickles."""
