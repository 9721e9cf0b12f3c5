"""What a gateway serves, from its config file or its flags. Secrets come from the environment."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, Self

import httpx2
from pydantic import AfterValidator, Field, model_validator

from agentpause_client.errors import UsageError
from agentpause_client.gateway import credentials, files
from agentpause_client.gateway.api import mappings
from agentpause_client.gateway.files import Section

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def _url(text: str) -> str:
    if not is_url(text):
        raise ValueError("It must start with http:// or https:// and a host")
    return text


Port = Annotated[int, Field(ge=0, le=65535)]
Url = Annotated[str, AfterValidator(_url)]


class _Upstream(Section):
    agents: list[str | None] = Field(min_length=1)
    headers: dict[mappings.HeaderName, str] = Field({}, repr=False)
    port: Port | None = None
    timeout: float = Field(300, gt=0)
    wait: float = Field(3, ge=0)
    conversation: str | None = None
    tool_prefix: str = Field("", pattern=r"^[\w.-]*$")
    secrets: list[str] = Field([], repr=False, max_length=0)  # filled in later, from the environment

    @property
    def header_variables(self) -> list[str]:
        """Until they are filled in."""
        return _VARIABLE.findall(" ".join(self.headers.values()))

    def scrubber(self) -> credentials.Scrubber:
        basic = (value for value in self.headers.values() if value.lower().startswith("basic "))
        return credentials.Scrubber([*self.secrets, *basic])


class McpSettings(_Upstream):
    command: list[str] = []
    url: Url | None = None
    env: list[str] = []
    ask_destructive: bool = False

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("Give one of `api` for an HTTP API, and `url` or `command` for an MCP server")
        if self.env if self.url else self.headers:
            raise ValueError("`env` goes with `command`, and `headers` with `url`")
        return self


class ApiSettings(_Upstream):
    api: Url
    mapping: mappings.Mapping = mappings.Mapping()
    timeout: float = Field(60, gt=0)

    @model_validator(mode="after")
    def _is_a_base(self) -> Self:
        if httpx2.URL(self.api).userinfo or "?" in self.api or "#" in self.api:
            raise ValueError("`api` must not have a user, a query or a fragment. A credential goes in `headers`")
        self.api = self.api.strip().rstrip("/")
        return self


class _File(Section):
    host: str = "127.0.0.1"
    port: Port = 8100
    origins: list[str] = []
    agents: dict[str | None, str] = Field(min_length=1, repr=False)  # each with the gateway's own token
    upstreams: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,49}$")], dict[str, Any]] = Field(
        min_length=1
    )


class Settings(_File):
    upstreams: dict[str, ApiSettings | McpSettings]  # type: ignore[assignment]


def read(path: Path) -> Settings:
    file = files.checked(_File, files.read(path), f"{path}: ")
    tokens: dict[str | None, str] = {}
    for name, value in file.agents.items():
        if not (name and (variable := _VARIABLE.fullmatch(value.strip()))):
            raise UsageError(f"{path}: agents.{name}: Name the variable that holds its token, as ${{SHOP_BOT_TOKEN}}.")
        tokens[name] = secret(variable[1], ()).strip()
    upstreams = {
        name: _upstream(given, path.parent, tokens, f"{path}: upstreams.{name}.")
        for name, given in file.upstreams.items()
    }
    conversations = [one.conversation or name for name, one in upstreams.items()]
    if len(set(conversations)) < len(conversations):
        raise UsageError(
            f"{path}: Two upstreams have the same `conversation`, so an approval for one could serve both."
        )
    return Settings(**{**dict(file), "agents": tokens, "upstreams": upstreams})


def _upstream(
    given: dict[str, Any], folder: Path, tokens: dict[str | None, str], place: str
) -> ApiSettings | McpSettings:
    upstream: ApiSettings | McpSettings
    if "api" in given:
        mapping = mappings.load(given.pop("mapping", {}), given.pop("openapi", None), folder, f"{place}mapping.")
        upstream = files.checked(ApiSettings, {**given, "mapping": mapping}, place)
        for name in upstream.header_variables:
            if len(secret(name, tokens.values()).strip()) < credentials.SHORTEST:
                raise UsageError(f"{name} is too short for a secret. If it is none, write its value in the file.")
    else:
        upstream = files.checked(McpSettings, given, place)
    if strangers := [str(name) for name in upstream.agents if name not in tokens]:
        raise UsageError(f"{place}agents: {strangers[0]} is not among the file's `agents`.")
    if upstream.headers and not any("${" in value for value in upstream.headers.values()):
        raise UsageError(f"{place}headers: Take the credential from a variable, as in Bearer ${{SHOP_KEY}}.")
    fill_in(upstream, tokens.values())
    return upstream


def fill_in(upstream: ApiSettings | McpSettings, tokens: Collection[str]) -> None:
    """Take its headers' values and its secrets from the environment."""
    upstream.secrets += (secret(name, tokens).strip() for name in upstream.header_variables)
    upstream.headers = {name: _header(value, tokens) for name, value in upstream.headers.items()}
    if isinstance(upstream, McpSettings):
        upstream.secrets += credentials.in_url(upstream.url or "")
        for name in upstream.env:
            upstream.secrets += credentials.in_variable(name, secret(name, tokens).strip())


def _header(template: str, tokens: Collection[str]) -> str:
    value = _VARIABLE.sub(lambda found: secret(found[1], tokens).strip(), template).strip()
    if not (value.isascii() and value.isprintable()):
        names = " and ".join(_VARIABLE.findall(template)) or "a header"
        raise UsageError(f"The value of {names} cannot be sent as a header. Use one line of printable ASCII.")
    return value


def secret(variable: str, tokens: Collection[str]) -> str:
    if not variable.isidentifier():
        raise UsageError(
            "--env takes a variable's name, and so does `env`. Set its value in the gateway's environment."
        )
    if variable not in os.environ:
        raise UsageError(f"The variable {variable} is not set. Export it where the gateway is started.")
    if any(token and token in os.environ[variable] for token in tokens):
        raise UsageError(f"{variable} holds the portal's token, which must not go upstream. Use another secret.")
    return os.environ[variable]


def is_url(text: str) -> bool:
    try:
        return httpx2.URL(text).scheme in ("http", "https") and bool(httpx2.URL(text).host)
    except httpx2.InvalidURL:
        return False
