"""Sleeping on purpose: sleeps, their budgets, and obligations."""
