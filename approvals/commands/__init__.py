"""Every change to the portal. Each goes through `write`, and names who makes it."""
