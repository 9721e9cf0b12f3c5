"""Runs: opening, working on and ending them, and who owns them."""
