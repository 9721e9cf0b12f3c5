"""What people type, checked and handed to `approvals.commands`."""
