"""What a host sends, and how much of it is kept. Its events gain members over time, so unknown ones are ignored."""

import io
import json
import re
from collections.abc import Mapping
from typing import IO, Any

from rest_framework import exceptions, serializers

from approvals import masking
from approvals.api.base import ExactParser
from approvals.commands.fields import (
    MAX_NAMES,
    MAX_SECONDS,
    Flag,
    Flags,
    Json,
    JsonObject,
    Name,
    Names,
    StrictSerializer,
)
from audit.jsontext import MAX_NESTING, MalformedJson, has_too_many_values, nesting, parse

# Run and memo keys are made of these ids, and need room for more.
_ID = r"\A[\w.:-]{1,200}\Z"
_PATH = re.compile(r"\A(/|[A-Za-z]:[\\/])[^\x00]{0,4096}\Z")
_OF_A_CALL = ("tool_use_id", "tool_name", "tool_input")
_REQUIRED = {"PreToolUse": _OF_A_CALL, "PostToolUse": _OF_A_CALL, "PostToolUseFailure": _OF_A_CALL}
_GEMINI_EVENTS = {
    "BeforeTool": "PreToolUse",
    "AfterTool": "PostToolUse",
    "BeforeAgent": "UserPromptSubmit",
    "AfterAgent": "Stop",
}


class ForgivingParser(ExactParser):
    """A tool's output may be anything, such as half an emoji, and its report must still be taken."""

    def parse(self, stream: IO[Any], media_type: str | None = None, parser_context: Any = None) -> Any:
        body = stream.read()
        try:
            return super().parse(io.BytesIO(body))
        except exceptions.ParseError as refusal:
            if has_too_many_values(text := body.decode(errors="replace")):
                raise
            try:
                event = json.loads(text)
            except (ValueError, RecursionError):
                raise refusal from None
            # What a person is asked to approve must read the same to everyone.
            if not isinstance(event, dict) or event.get("hook_event_name") in ("PreToolUse", "BeforeTool"):
                raise
            if nesting(event) > 4 * MAX_NESTING:  # comparing and quoting it both recurse
                raise
            return event


class Open(StrictSerializer):
    def to_internal_value(self, data: Any) -> Any:
        known = {name: data[name] for name in self.fields if name in data} if isinstance(data, Mapping) else data
        return super().to_internal_value(known)


class EndedCall(Open):
    tool_use_id = serializers.RegexField(_ID)
    tool_response = Json(required=False)


class AbsolutePath(serializers.RegexField):
    def __init__(self, **options: Any) -> None:
        super().__init__(_PATH, trim_whitespace=False, **options)


class Machine(Open):
    """What `agentpause-hook` has found out, which the portal cannot see."""

    host = serializers.ChoiceField(("claude", "codex", "gemini"))
    project = AbsolutePath()
    home = AbsolutePath()
    directory = AbsolutePath(required=False)
    links = serializers.DictField(child=AbsolutePath(), required=False, help_text="Where symbolic links lead.")
    untracked = Flags(required=False, help_text="Untracked files that may hold credentials: does git ignore each?")
    declined = Names(required=False, help_text="The ids of calls that the developer declined.")

    def to_internal_value(self, data: Any) -> Any:
        links = data.get("links") if isinstance(data, Mapping) else None
        if isinstance(links, Mapping) and (len(links) > MAX_NAMES or not all(map(absolute, links))):
            raise serializers.ValidationError({"links": [f"Must have at most {MAX_NAMES} absolute paths."]})
        return super().to_internal_value(data)


def absolute(path: Any) -> str | None:
    return path if isinstance(path, str) and _PATH.match(path) and not re.search(r"[\ud800-\udfff]", path) else None


class HookEvent(Open):
    hook_event_name = Name(help_text="An event that the portal has no use for is answered with `{}`.")
    session_id = serializers.RegexField(_ID)
    cwd = Json(required=False)
    transcript_path = Json(required=False)
    agent_id = Json(required=False)
    agent_type = Json(required=False)
    prompt = Json(required=False)
    tool_use_id = serializers.RegexField(_ID, required=False)
    tool_name = Name(required=False)
    tool_input = JsonObject(required=False)
    tool_response = Json(required=False)
    error = Json(required=False)
    is_interrupt = Flag(required=False)
    tool_calls = EndedCall(many=True, required=False, max_length=MAX_NAMES)  # type: ignore[call-arg]

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if missing := [name for name in _REQUIRED.get(data["hook_event_name"], ()) if name not in data]:
            raise serializers.ValidationError(dict.fromkeys(missing, "This field is required."))
        return data


class CommandEvent(HookEvent):
    agentpause = Machine()
    parent_tool_use_id = serializers.RegexField(_ID, required=False)

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        name = data["hook_event_name"]
        return super().validate(data | {"hook_event_name": _GEMINI_EVENTS.get(name, name)})


class HookOptions(StrictSerializer):
    wait = serializers.FloatField(
        min_value=0, max_value=600, required=False, help_text="Seconds for which a held call waits: 50, or 0 to defer."
    )
    idle_seconds = serializers.IntegerField(
        min_value=1, max_value=MAX_SECONDS, default=3600, help_text="Seconds of silence that complete the run."
    )


class DeclinedCalls(StrictSerializer):
    session_id = serializers.RegexField(_ID)
    tool_use_ids = Names()


MOST_KEPT = 4000


def excerpt(value: Any) -> Any:
    """The value if it is short and storable, and otherwise the start of its text. Credentials are masked."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    masked = masking.text(value, MOST_KEPT) if isinstance(value, str) else masking.value(value)
    if len(text) <= MOST_KEPT:
        value = masked
    shown = masked if isinstance(masked, str) else json.dumps(masked, ensure_ascii=False)
    start = shown[:MOST_KEPT].encode(errors="replace").decode()
    if len(text) > MOST_KEPT:
        return f"{start}… ({len(text)} characters in all)"
    return start if isinstance(value, str) or start != shown or not _parses(text) else value


def _parses(text: str) -> bool:
    try:
        parse(text)
    except MalformedJson:
        return False
    return True
