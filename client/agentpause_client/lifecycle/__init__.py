"""Opening, resuming and ending runs, for a caller or a worker."""
