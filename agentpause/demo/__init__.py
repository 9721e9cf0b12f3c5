"""What `agentpause demo` adds to a portal. Its sample agents know the portal only by the REST API, through `rest`."""
