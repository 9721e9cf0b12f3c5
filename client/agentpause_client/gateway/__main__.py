from agentpause_client.gateway.cli import main

main()
