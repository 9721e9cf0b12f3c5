"""Test an agent against a real, throwaway portal, and script what its owner does. See `Sandbox`."""

from agentpause_client.testing.sandbox import Approval, Sandbox

__all__ = ["Approval", "Sandbox"]
