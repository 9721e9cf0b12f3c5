"""The gateway in front of an HTTP API."""
