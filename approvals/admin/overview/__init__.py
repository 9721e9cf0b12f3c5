"""The figures of the overview. None reads more rows as the history grows."""
