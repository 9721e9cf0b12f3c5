"""The command line. Secrets come from the environment, since anyone on the machine can read a command."""

import argparse
import asyncio
import logging
import math
import os
import re
import sys
from urllib.parse import urlsplit

from agentpause_client.adapters.core import needs_extra
from agentpause_client.errors import UsageError
from agentpause_client.transport.settings import fault_in_portal_url


def main(arguments: list[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    portal_url = os.environ.get("AGENTPAUSE_URL", "").strip().rstrip("/")
    token = os.environ.get("AGENTPAUSE_TOKEN", "").strip()
    try:
        _check(options, portal_url, token)
        options.env = {name: _secret(name, token) for name in options.env}
        options.header = dict(_header(given, token) for given in options.header)
    except UsageError as mistake:
        parser.error(str(mistake))
    logging.basicConfig(format="agentpause-gateway: %(message)s")
    try:
        with needs_extra("mcp"):
            from agentpause_client.gateway.serving import serve
        asyncio.run(serve(options, portal_url, token))
    except (ImportError, UsageError) as problem:
        sys.exit(f"agentpause-gateway: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "agentpause-gateway",
        usage="%(prog)s [options] (-- COMMAND [ARGUMENT ...] | --url URL)",
        description="Put the tools of an MCP server under the control of the portal at AGENTPAUSE_URL.",
        allow_abbrev=False,
    )
    add = parser.add_argument_group("the upstream server").add_argument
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


def _check(options: argparse.Namespace, portal_url: str, token: str) -> None:
    fault = fault_in_portal_url(portal_url)
    mistakes = {
        "Give the upstream server as a command after --, or as --url.": bool(options.command) == bool(options.url),
        "--url must start with http:// or https://.": options.url and not _is_url(options.url),
        "--env goes with a command. For --url, use --header.": options.url and options.env,
        "--header goes with --url. For a command, use --env.": options.command and options.header,
        "--origin goes with --port.": options.port is None and options.origin,
        "--timeout must be more than 0.": not options.timeout,
        f"AGENTPAUSE_URL {fault}. Set it to the portal's address, as `agentpause serve` prints it.": fault,
        "Set AGENTPAUSE_TOKEN to what `agentpause token create --agent` printed.": not token,
    }
    for message, is_made in mistakes.items():
        if is_made:
            raise UsageError(message)


def _header(given: str, token: str) -> tuple[str, str]:
    if not (parts := re.fullmatch(r"([A-Za-z0-9_-]+)=(\w+)", given)):
        raise UsageError("--header takes a header's name and a variable's name, such as Authorization=SHOP_AUTH.")
    value = _secret(parts[2], token).strip()
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"The value of {parts[2]} cannot be sent as a header. Use one line of printable ASCII.")
    return parts[1], value


def _secret(variable: str, token: str) -> str:
    if not variable.isidentifier():
        raise UsageError("--env takes a variable's name. Set its value in the gateway's environment.")
    if variable not in os.environ:
        raise UsageError(f"The variable {variable} is not set. Export it where the gateway is started.")
    if token in os.environ[variable]:
        raise UsageError(f"{variable} holds the portal's token, which must not go upstream. Use another secret.")
    return os.environ[variable]


def _is_url(text: str) -> bool:
    try:
        return urlsplit(text).scheme in ("http", "https") and bool(urlsplit(text).hostname)
    except ValueError:
        return False


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
