"""One pass through a run: what it knows, and what it does between steps."""
