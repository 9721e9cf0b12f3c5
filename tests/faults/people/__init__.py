"""Simulated people, who act through the API and keep notes of what was acknowledged."""
