"""The real Codex and Gemini CLI, each cut off from everything but a scripted model on loopback."""

import json
import shutil
from pathlib import Path

from tests.integrations.claude_support import Desk, Model
from tests.support.api import fresh

PROGRAMS = Path(__file__).parent / "node_modules" / ".bin"


def _events(events):
    return 200, "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events)


class CodexModel(Model):
    """OpenAI's Responses API. A call whose input is a text is to a free-form tool."""

    def _answer(self, path, body):
        self.messages = body["input"]
        items = [
            {"type": "custom_tool_call", "call_id": f"call_{fresh()}", "name": tool, "input": given}
            if isinstance(given, str)
            else {"type": "function_call", "call_id": f"call_{fresh()}", "name": tool, "arguments": json.dumps(given)}
            for tool, given in self.next_turn()
        ] or [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}]
        done = [{"type": "response.output_item.done", "item": item} for item in items]
        return _events([*done, {"type": "response.completed", "response": {"id": f"resp_{fresh()}"}}])


class GeminiModel(Model):
    def _answer(self, path, body):
        if "streamGenerateContent" not in path:
            return 200, "application/json", '{"totalTokens": 1}'
        self.messages = body["contents"]
        parts = [{"functionCall": {"name": tool, "args": given}} for tool, given in self.next_turn()]
        content = {"role": "model", "parts": parts or [{"text": "Done"}]}
        return _events([{"candidates": [{"content": content, "finishReason": "STOP"}]}])


class NodeDesk(Desk):
    def __init__(self, directory, model):
        super().__init__(directory, model)
        self.env["PATH"] += f":{Path(shutil.which('node')).parent}:{PROGRAMS}"


class CodexDesk(NodeDesk):
    host = "codex"

    def __init__(self, directory):
        super().__init__(directory, CodexModel())
        (self.home / ".codex").mkdir()
        (self.home / ".codex" / "config.toml").write_text(
            f"""\
model = "gpt-5.5"
model_provider = "scripted"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
model_providers.scripted = {{name = "Scripted", base_url = "{self.model.url}"}}

[features]
apps = false
plugins = false
remote_plugin = false
daemon_auto_start = false
daemon_updates = false
shell_snapshot = false
"""
        )

    def ask(self, prompt, *options):
        return self.run(PROGRAMS / "codex", "exec", "--skip-git-repo-check", *options, prompt)

    @staticmethod
    def shell(command, directory=None):
        return "exec_command", {"cmd": command} | ({"workdir": directory} if directory else {})


class GeminiDesk(NodeDesk):
    host = "gemini"

    def __init__(self, directory):
        super().__init__(directory, GeminiModel())
        self.env |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_NO_RELAUNCH": "1",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "tools": {"useRipgrep": False},
            "model": {"name": "gemini-2.5-pro"},
        }
        (self.home / ".gemini").mkdir()
        (self.home / ".gemini" / "settings.json").write_text(json.dumps(settings))

    def ask(self, prompt, *options):
        return self.run(PROGRAMS / "gemini", "--approval-mode", "yolo", *options, "--prompt", prompt)

    @staticmethod
    def shell(command, directory=None):
        return "run_shell_command", {"command": command} | ({"dir_path": directory} if directory else {})
