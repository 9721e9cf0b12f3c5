"""Starting and stopping the gateway."""

import socket
import sys
from contextlib import AsyncExitStack, suppress

from agentpause_client.adapters.core import needs_extra
from agentpause_client.errors import Unavailable, UsageError
from agentpause_client.gateway.admission import Admission, Caller
from agentpause_client.gateway.api.service import ApiService
from agentpause_client.gateway.config import ApiSettings, McpSettings, Settings
from agentpause_client.gateway.door import Door, Entrance, Service


async def over_stdio(upstream: McpSettings, portal_url: str, token: str) -> None:
    with needs_extra("mcp"):
        from agentpause_client.gateway.mcp.service import McpService
    await McpService("", upstream).over_stdio(Caller.alone(portal_url, token))


async def over_http(settings: Settings, portal_url: str) -> None:
    services = {name: _service(name, upstream) for name, upstream in settings.upstreams.items()}
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    async with AsyncExitStack() as stack:
        entrances, shared = [], None
        for name, upstream in settings.upstreams.items():
            if upstream.port is None:
                shared = shared or stack.enter_context(_listener(settings.host, settings.port))
                entrances.append(Entrance(shared, f"/{name}", services[name], upstream.agents))
            else:
                own = stack.enter_context(_listener(settings.host, upstream.port))
                entrances.append(Entrance(own, "", services[name], upstream.agents))
        admission = Admission(portal_url, settings.agents)
        stack.push_async_callback(admission.close)
        with suppress(Unavailable):  # then the first caller's arrival checks them
            await admission.check_own()
        for service in services.values():
            await stack.enter_async_context(service.running())
        for name, entrance in zip(services, entrances, strict=True):
            address = f"http://{host}:{entrance.listener.getsockname()[1]}{entrance.root}{entrance.service.path}"
            print(f"{name or 'The gateway'} is at {address}", file=sys.stderr, flush=True)
        await Door(entrances, admission, settings.origins).serve()


def _service(name: str, upstream: ApiSettings | McpSettings) -> Service:
    if isinstance(upstream, ApiSettings):
        return ApiService(name, upstream)
    with needs_extra("mcp"):
        from agentpause_client.gateway.mcp.service import McpService
    return McpService(name, upstream)


def _listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise UsageError(f"Cannot listen on port {port} of {host}: {error}. Choose another port or host.") from None
    # Its connections inherit this. Without it, the body of each answer waits 40 ms for its headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
