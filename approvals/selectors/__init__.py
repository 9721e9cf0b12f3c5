"""Reads that the API, the admin and the command line share. Nothing here writes."""
