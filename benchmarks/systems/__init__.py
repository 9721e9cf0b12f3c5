"""The same work, written for each system as its users would write it."""
