"""Steps: asking to act, the gate, and results."""
