"""The command line. Secrets come from the environment, since anyone on the machine can read a command."""

import argparse
import asyncio
import logging
import math
import os
import re
import sys
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from agentpause_client.adapters.core import needs_extra
from agentpause_client.errors import UsageError
from agentpause_client.transport.settings import fault_in_portal_url


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    logging.basicConfig(format="agentpause-gateway: %(message)s")
    try:
        try:
            with needs_extra("gateway" if options.config else "mcp"):
                serving = _from_file(options, parser) if options.config else _from_flags(options)
        except UsageError as mistake:
            if options.config:
                raise
            parser.error(str(mistake))
        asyncio.run(serving)
    except (ImportError, UsageError) as problem:
        sys.exit(f"agentpause-gateway: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "agentpause-gateway",
        usage="%(prog)s --config FILE\n       %(prog)s [options] (-- COMMAND [ARGUMENT ...] | --url URL)",
        description="Put MCP servers and HTTP APIs under the control of the portal at AGENTPAUSE_URL.",
        allow_abbrev=False,
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="serve the agents and upstreams in this file")
    add = parser.add_argument_group("or one MCP server").add_argument
    add("command", nargs="*", metavar="COMMAND", help="starts it, to be spoken to over stdio")
    add("--env", action="append", default=[], metavar="VARIABLE", help="pass this variable to the command")
    add("--url", help="its streamable HTTP endpoint")
    add("--header", action="append", default=[], metavar="NAME=VARIABLE", help="send the variable's value as a header")
    add("--timeout", type=_seconds, default=300, metavar="SECONDS", help="until a call's outcome is unknown (300)")
    add = parser.add_argument_group("serving", "As AGENTPAUSE_TOKEN's agent. Without --port: over stdio.").add_argument
    add("--port", type=int, help="serve streamable HTTP at /mcp, to that agent's tokens of the scope gateway")
    add("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
    add("--origin", action="append", default=[], help="an Origin that requests may carry (none)")
    add = parser.add_argument_group("governing").add_argument
    add("--wait", type=_seconds, default=3, metavar="SECONDS", help="how long a held call waits without tasks (3)")
    add("--ask-destructive", action="store_true", help="ask a person unless a tool says that it destroys nothing")
    add("--conversation", default="default", metavar="NAME", help="another name starts new runs, as after an abort")
    return parser


def _from_file(options: argparse.Namespace, parser: argparse.ArgumentParser) -> Coroutine[Any, Any, None]:
    from agentpause_client.gateway import config, serving

    if {**vars(options), "config": None} != vars(parser.parse_args([])):
        raise UsageError("--config takes no other flag. Put that in the file.")
    return serving.over_http(config.read(options.config), _portal_url())


def _from_flags(options: argparse.Namespace) -> Coroutine[Any, Any, None]:
    from agentpause_client.gateway import config, serving

    token = os.environ.get("AGENTPAUSE_TOKEN", "").strip()
    mistakes = {
        "Give the upstream server as a command after --, or as --url.": bool(options.command) == bool(options.url),
        "--url must start with http:// or https://.": options.url and not config.is_url(options.url),
        "--env goes with a command. For --url, use --header.": options.url and options.env,
        "--header goes with --url. For a command, use --env.": options.command and options.header,
        "--origin goes with --port.": options.port is None and options.origin,
        "--port must be from 0 to 65535.": not 0 <= (options.port or 0) < 2**16,
        "--timeout must be more than 0.": not options.timeout,
        "Set AGENTPAUSE_TOKEN to what `agentpause token create --agent` printed.": not token,
    }
    for message, is_made in mistakes.items():
        if is_made:
            raise UsageError(message)
    portal_url, headers = _portal_url(), {}
    for given in options.header:
        if not (parts := re.fullmatch(r"([A-Za-z0-9_-]+)=(\w+)", given)):
            raise UsageError("--header takes a header's name and a variable's name, such as Authorization=SHOP_AUTH.")
        headers[parts[1]] = f"${{{parts[2]}}}"
    same = ("command", "url", "env", "port", "timeout", "wait", "ask_destructive", "conversation")
    upstream = config.McpSettings(agents=[None], headers=headers, **{name: getattr(options, name) for name in same})
    config.fill_in(upstream, [token])
    if options.port is None:
        return serving.over_stdio(upstream, portal_url, token)
    settings = config.Settings(
        host=options.host, origins=options.origin, agents={None: token}, upstreams={"": upstream}
    )
    return serving.over_http(settings, portal_url)


def _portal_url() -> str:
    url = os.environ.get("AGENTPAUSE_URL", "").strip().rstrip("/")
    if fault := fault_in_portal_url(url):
        raise UsageError(f"AGENTPAUSE_URL {fault}. Set it to the portal's address, as `agentpause serve` prints it.")
    return url


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
