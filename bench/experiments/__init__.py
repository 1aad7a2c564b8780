"""The theses' experiments and the accuracy comparison. Each resumes where it stopped."""
