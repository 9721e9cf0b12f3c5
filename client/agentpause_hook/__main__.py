from agentpause_hook.cli import main

main()
