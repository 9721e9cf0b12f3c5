pytest_plugins = ["agentpause_client.testing.plugin"]
