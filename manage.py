#!/usr/bin/env python
from agentpause.cli import main

if __name__ == "__main__":
    main()
