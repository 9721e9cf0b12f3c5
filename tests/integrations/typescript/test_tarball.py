"""The manual's TypeScript, typed as it stands, in a project that has installed the tarball."""

import json
import os
import re
import shutil
import subprocess

import pytest
from django.template.loader import render_to_string

from tests.client.kit import in_background, pending
from tests.support.manual import Terminal, fill, is_taken_from, snippet, snippets
from tests.support.portal import ROOT

EXAMPLE = "examples/typescript/support.mts"
VERCEL = """
import { generateText, type ModelMessage, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
let history: ModelMessage[] = state ?? [{ role: "user", content: "Refund ORD-3300" }];
const call = { type: "tool-call", toolCallId: "a", toolName: "refund", input: asked } as const;
const ending = { finishReason: { unified: "stop", raw: "" }, usage: { inputTokens: {}, outputTokens: {} } } as const;
const model = new MockLanguageModelV3({ doGenerate: { content: state ? [] : [call], ...ending } as never });
const refund = tool({ inputSchema: parameters, execute });
SNIPPET
writeFileSync(file, JSON.stringify(history));
"""
OPENAI = """
import { Agent, type Model, RunState, run, setTracingDisabled, Usage } from "@openai/agents";
setTracingDisabled(true);
let saved: string | undefined = state ?? undefined;
const call = { type: "function_call", callId: "a", name: "refund", arguments: asked };
const said = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done" }] };
const model = { getResponse: async () => ({ usage: new Usage(), output: [state ? said : call] }) } as unknown as Model;
SNIPPET
writeFileSync(file, JSON.stringify(saved ?? null));
"""
AROUND_BOTH = """
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { z } from "zod";
const file = `${process.argv[1]}.json`;
const state = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined;
const asked = JSON.stringify({ order: "ORD-3300", amount: 180 });
const parameters = z.object({ order: z.string(), amount: z.number() });
const execute = async ({ amount }: z.infer<typeof parameters>) => console.log(`Paying ${amount}`);
"""


@pytest.fixture(scope="module")
def project(built, shared_portal, tmp_path_factory):
    """It has neither OpenTelemetry nor a framework."""
    terminal = Terminal(shared_portal, tmp_path_factory.mktemp("project"), **npm_settings())
    clone = terminal.directory / "client-js"
    shutil.copytree(built, clone, ignore=shutil.ignore_patterns("node_modules", "dist", "build"))
    (terminal.directory / "package.json").write_text("{}")
    terminal.run(snippet("agents/typescript.md", "npm pack"))
    terminal.run(snippet("quickstart.md", "npm install"))
    assert not (terminal.directory / "node_modules/@opentelemetry").exists()
    return terminal


def npm_settings():
    """The terminal has a home of its own, and would otherwise lose the registry and the cache."""
    asked = {
        name: subprocess.check_output(["npm", "config", "get", name], text=True) for name in ("userconfig", "cache")
    }
    inherited = {name: value for name, value in os.environ.items() if re.search("^(npm|node)_|_proxy$", name, re.I)}
    quiet = {"npm_config_audit": "false", "npm_config_update_notifier": "false", "npm_config_prefer_offline": "true"}
    return {**inherited, **{f"npm_config_{name}": value.strip() for name, value in asked.items()}, **quiet}


@pytest.fixture
def terminal(project, live_team):
    project.env |= {"AGENTPAUSE_URL": live_team.portal.url, "AGENTPAUSE_TOKEN": live_team.agent.token}
    return project


def approve(team):
    team.owner.decide(pending(team.owner)[0]["token"], "approve")


def check_types(terminal, *files):
    flags = "--noEmit --strict --module nodenext --target es2022 --skipLibCheck --types node"
    terminal.run(f"client-js/node_modules/.bin/tsc {flags} --typeRoots client-js/node_modules/@types {' '.join(files)}")


def test_the_quickstart_holds_a_refund_and_pays_it_once(terminal, live_team):
    (terminal.directory / "refund.mts").write_text(snippet("quickstart.md", 'from "zod"'))
    assert f"{live_team.portal.url}/admin/approvals/" in terminal.run("npx tsx refund.mts")
    approve(live_team)
    printed = [terminal.run("npx tsx refund.mts") for _ in range(2)]
    assert printed == ["Paying $180 for ORD-3303\nRefunded $180\n", "Refunded $180\n"]


def test_the_first_steps_program_waits_for_the_decision(terminal, live_team):
    program = render_to_string("portal/start/snippet.mts.txt", {"address": live_team.portal.url})
    (terminal.directory / "first.mts").write_text(program)
    running = in_background(terminal.run, "npx tsx first.mts")
    approve(live_team)
    assert running.result().splitlines()[-1] == "Refunded 180"


def test_the_example_is_resumed_by_a_later_request(terminal, live_team):
    assert all(is_taken_from(text, EXAMPLE) for text in snippets("agents/typescript.md", "ts"))
    shutil.copy(ROOT / EXAMPLE, terminal.directory)
    check_types(terminal, "support.mts")
    start, resume = snippet("agents/typescript.md", "npx tsx").splitlines()
    resume = fill(resume, {"RUN_ID": json.loads(terminal.run(start))["run"]})
    approve(live_team)
    result = '{"result":"Refunded $180"}\n'
    assert [terminal.run(resume), terminal.run(resume)] == [f"Paying $180 for ORD-3304\n{result}", result]


def test_the_adapters_lines_hold_a_call_and_resume_it(terminal, live_team):
    """In the package's own directory, which has the frameworks."""
    files = ["client-js/vercel.mts", "client-js/openai.mts"]
    for file, around, lines in zip(
        files, [VERCEL, OPENAI], snippets("agents/typescript-frameworks.md", "ts"), strict=True
    ):
        (terminal.directory / file).write_text(
            AROUND_BOTH + fill(around, {"SNIPPET": fill(lines, {"ticket-4711": file})})
        )
        assert terminal.run(f"npx tsx {file}") == ""
        approve(live_team)
        assert terminal.run(f"npx tsx {file}") == "Paying 180\n"
    check_types(terminal, *files)
