"""The Slack app: the worker posts and updates its messages, and `serve` listens for what people do with them."""
