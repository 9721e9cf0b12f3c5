"""Sending the outbox: by email, through Apprise, and as Standard Webhooks."""
