"""The demo's sample agents. They run in a process of their own, and know the portal only by its REST API."""
