"""The state and the journal, put into sentences that are safe to show."""
