"""The portal as Claude Code's hooks."""
