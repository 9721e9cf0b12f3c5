from agentpause.cli import main

main()
