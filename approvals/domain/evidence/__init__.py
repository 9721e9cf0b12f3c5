"""What is kept: erasure, legal holds and restores."""
