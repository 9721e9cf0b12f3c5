"""The portal as the hooks of Claude Code, Codex and Gemini CLI, its hosts. Events go by Claude's names here."""
