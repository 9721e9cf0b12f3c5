"""People, agents and tokens."""
