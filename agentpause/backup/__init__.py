"""A portal's state as one file, which is the same for both databases. docs/operators/backup.md has the format."""
