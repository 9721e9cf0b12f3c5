"""The subcommands of `runs`."""
