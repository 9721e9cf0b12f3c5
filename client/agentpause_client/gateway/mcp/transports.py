"""The two ways to an upstream. Each mends the text that it reads, since the SDK drops a message with half a character.

A server that cuts a text in the middle of an emoji writes such a half as a JSON escape. Its call has run all the same.
"""

import codecs
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

# Given a function to call with each HTTP response.
Transport = Callable[[Callable[[httpx2.Response], None]], Any]
_ENCODING = "agentpause_mended_json"
_ESCAPE = re.compile(rb"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")


def by_command(command: list[str], env: dict[str, str]) -> Transport:
    """Besides `env`, the SDK gives the child only HOME, PATH and the like."""
    server = StdioServerParameters(command=command[0], args=command[1:], env=env, encoding=_ENCODING)
    return lambda on_response: stdio_client(server)


def by_url(url: str, headers: dict[str, str]) -> Transport:
    @asynccontextmanager
    async def transport(on_response: Callable[[httpx2.Response], None]) -> AsyncIterator[Any]:
        async def hook(response: httpx2.Response) -> None:
            on_response(response)
            if isinstance(response.stream, httpx2.AsyncByteStream) and "content-encoding" not in response.headers:
                response.stream = _MendedStream(response.stream)

        options: dict[str, Any] = {"timeout": httpx2.Timeout(None, connect=10), "event_hooks": {"response": [hook]}}
        async with (
            httpx2.AsyncClient(headers={"Accept-Encoding": "identity", **headers}, **options) as http,
            streamable_http_client(
                url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    return transport


class _MendingDecoder(codecs.BufferedIncrementalDecoder):
    """Line by line, since no escape crosses a line's end."""

    def _buffer_decode(self, data: Any, errors: str, final: bool) -> tuple[str, int]:
        end = len(data) if final else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        mended = _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], data[:end])
        return mended.decode(errors="replace"), end


class _MendedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[bytes]:
        decoder = _MendingDecoder()
        async for chunk in self._stream:
            yield decoder.decode(chunk).encode()
        yield decoder.decode(b"", final=True).encode()

    async def aclose(self) -> None:
        await self._stream.aclose()


_UTF8 = codecs.lookup("utf-8")
_CODEC = codecs.CodecInfo(_UTF8.encode, _UTF8.decode, incrementaldecoder=_MendingDecoder, name=_ENCODING)
codecs.register(lambda name: _CODEC if name == _ENCODING else None)
