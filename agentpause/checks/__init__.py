"""What `agentpause check --deploy` adds to Django's own checks."""
