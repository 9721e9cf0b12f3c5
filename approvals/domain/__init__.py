"""The rules, with no Django, clock or I/O.

A rule takes a `CommandContext` (the state, who acts, the time) and records events on it or raises a `Refusal`.
Each event is folded into the state as it is recorded; nothing else changes the state.
"""
