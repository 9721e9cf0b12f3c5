"""Sending the outbox: by email, through Apprise, to Slack, and as Standard Webhooks."""
