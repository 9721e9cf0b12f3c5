"""The `agentpause-hook` command. Nothing here is for users to import.

It starts anew for each tool call, so it stands apart from `agentpause_client`, which is slow to import.
"""


class Problem(Exception):
    """Something that the user can put right, in words for them."""
