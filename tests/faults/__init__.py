"""Agents and people at work while the portal is broken around them. See docs/internals/tests.md."""
