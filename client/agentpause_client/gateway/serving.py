"""Starting and stopping the gateway."""

import socket
import sys
from argparse import Namespace
from contextlib import suppress

from mcp.server.stdio import stdio_server

from agentpause_client.errors import Unavailable, UsageError
from agentpause_client.gateway import http
from agentpause_client.gateway.admission import Admission
from agentpause_client.gateway.relay import Gateway
from agentpause_client.gateway.server import Caller, Handlers
from agentpause_client.gateway.transports import by_command, by_url
from agentpause_client.gateway.upstream import Upstream, UpstreamDown


async def serve(options: Namespace, portal_url: str, token: str) -> None:
    transport = by_url(options.url, options.header) if options.url else by_command(options.command, options.env)
    upstream = Upstream(transport, options.timeout)
    gateway = Gateway(portal_url, token, upstream, options.command or [options.url], options.conversation)
    try:
        await (_over_stdio(gateway, options) if options.port is None else _over_http(gateway, options))
    except UpstreamDown:
        advice = "Check --url and --header." if options.url else "Try its command alone. It may need --env."
        raise UsageError(f"The upstream server did not start, or did not list its tools. {advice}") from None
    finally:
        await upstream.close()


async def _over_stdio(gateway: Gateway, options: Namespace) -> None:
    caller = Caller(gateway, gateway.token)
    await gateway.upstream.tools()
    server = Handlers(gateway.upstream, lambda _: caller, options.wait, options.ask_destructive).server()
    try:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        await caller.close()


async def _over_http(gateway: Gateway, options: Namespace) -> None:
    family, host = (socket.AF_INET6, f"[{options.host}]") if ":" in options.host else (socket.AF_INET, options.host)
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on {host}:{options.port}: {error}. Choose another --port or --host.") from None
    with listener:
        admission = Admission(gateway.portal_url, gateway.token)
        with suppress(Unavailable):  # then the first caller's arrival checks it
            await admission.own_terms()
        await gateway.upstream.tools()
        print(f"The gateway is at http://{host}:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
        handlers = Handlers(gateway.upstream, http.caller_of, options.wait, options.ask_destructive)
        await http.serve(handlers, http.Door(gateway, admission, options.origin), listener)
