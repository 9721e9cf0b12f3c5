"""The measures. Each takes a stage, and yields its findings."""
