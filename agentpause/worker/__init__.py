"""What `agentpause worker` runs."""
