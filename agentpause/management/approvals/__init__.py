"""The subcommands of `approvals`."""
