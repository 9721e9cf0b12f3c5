"""Stopping and correcting: pauses, prohibited interruptions, edits and undos."""
