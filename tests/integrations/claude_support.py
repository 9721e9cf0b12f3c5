"""The SDK's bundled Claude Code, cut off from everything but a scripted model on loopback."""

import json
import os
import pty
import select
import shlex
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import claude_agent_sdk

from tests.support.api import Run, fresh
from tests.support.portal import eventually

CLI = Path(claude_agent_sdk.__file__).parent / "_bundled" / "claude"
HOOK = Path(sys.executable).with_name("agentpause-hook")


class Server:
    """Answers each POST with `answer(path, body)`: a status, a content type and a text."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status, kind, text = answer(self.path, body)
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(text.encode())))
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.handle_error = lambda *_: None  # a caller that has timed out is gone
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class Model(Server):
    """Plays its `turns`, and then says "Done". A turn is a list of `(tool, input[, id])`, or a function for one."""

    def __init__(self):
        super().__init__(self._answer)
        self.turns = []
        self.messages = []

    @property
    def told(self):
        """The conversation as the model last saw it."""
        return json.dumps(self.messages, ensure_ascii=False).replace('\\"', '"')

    def next_turn(self):
        calls = self.turns.pop(0) if self.turns else []
        return calls() if callable(calls) else calls

    def _answer(self, path, body):
        if not body.get("stream"):
            return 200, "application/json", '{"input_tokens": 1}'
        calls = []
        if body.get("tools"):
            self.messages = body["messages"]
            calls = self.next_turn()
        events = _stream(body["model"], calls)
        return 200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)


def _stream(model, calls):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{fresh()}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    blocks = [
        (
            {"type": "tool_use", "id": call_id[0] if call_id else f"toolu_{fresh()}", "name": tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(arguments)},
        )
        for tool, arguments, *call_id in calls
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done"})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


class Desk:
    """A developer's machine: a home, a project and an environment with nothing of the real ones in them."""

    host = "claude"

    def __init__(self, directory, model=None):
        self.model = model or Model()
        self.home, self.project, temporary = (directory / name for name in ("claude-home", "project", "tmp"))
        for made in (self.home, self.project, temporary):
            made.mkdir(exist_ok=True)
        self.start_in = self.project
        self.env = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "TMPDIR": str(temporary),
            "CLAUDE_CODE_TMPDIR": str(temporary),
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def isolated_cli(self):
        """For the SDK's `cli_path`. The SDK would hand Claude the whole of this process's environment."""
        script = self.home / "claude"
        from_the_sdk = {"CLAUDE_CODE_ENTRYPOINT": "sdk-py", "CLAUDE_CODE_SDK_READS_SESSION_STATE": "1"}
        variables = [f"{name}={value}" for name, value in {**self.env, **from_the_sdk}.items()]
        script.write_text(f'#!/bin/sh\nexec env -i {shlex.join([*variables, str(CLI)])} "$@"\n')
        script.chmod(0o755)
        return script

    def run(self, *command):
        done = subprocess.run(
            command, env=self.env, cwd=self.start_in, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, url, token, wait=0):
        self.env |= {"AGENTPAUSE_URL": url, "AGENTPAUSE_TOKEN": token}
        return self.run(HOOK, "install", self.host, "--wait", str(wait))

    def claude(self, *arguments):
        """One headless run. Returns its result message."""
        return json.loads(self.run(CLI, "-p", *arguments, "--output-format", "json", "--permission-mode", "default"))

    ask = claude

    @staticmethod
    def shell(command):
        return "Bash", {"command": command}

    def allow(self, *permissions):
        (self.home / ".claude").mkdir(exist_ok=True)
        (self.home / ".claude" / "settings.json").write_text(json.dumps({"permissions": {"allow": permissions}}))

    @contextmanager
    def terminal(self):
        """An interactive session. Yields a function that waits for a word on the screen, and then types."""
        configuration = self.home / ".claude"
        configuration.mkdir(exist_ok=True)
        settled = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (configuration / ".claude.json").write_text(json.dumps(settled))
        ours, theirs = pty.openpty()
        screen = bytearray()

        def shows(word):
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 65536))
            return word.encode() in screen

        def on(word, *keys):
            eventually(lambda: shows(word), 60)
            screen.clear()
            for key in keys:
                time.sleep(1)  # Claude takes quick keys for a paste, and ignores those that meet a new dialog
                os.write(ours, key.encode())

        process = subprocess.Popen(
            [CLI, "--permission-mode", "default"],
            env={**self.env, "TERM": "xterm"},
            cwd=self.project,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        try:
            yield on
        finally:
            process.kill()
            process.wait()
            os.close(ours)
            os.close(theirs)


def add_deploy(desk):
    (desk.project / "deploy").write_text('#!/bin/sh\necho "$1" >> ledger\n')
    (desk.project / "deploy").chmod(0o755)


def deployed(desk):
    ledger = desk.project / "ledger"
    return ledger.read_text().split() if ledger.exists() else []


def the_run(team):
    (run,) = team.agent.get("/runs")["results"]
    return Run(team.agent, run["id"])


def states(team):
    return [step["state"] for step in the_run(team).steps().values()]


def pending(team):
    return [approval["token"] for approval in reversed(team.agent.get("/approvals", status="pending")["results"])]


def places(run):
    """Its project, its home, and each step's directory."""
    entries = run.journal()
    (declared,) = (entry["data"]["declared"] for entry in entries if entry["type"] == "run.opened")
    proposals = [entry["data"]["proposal"] for entry in entries if entry["type"] == "step.proposed"]
    return Path(declared["project"]), Path(declared["home"]), [Path(proposal["directory"]) for proposal in proposals]
