"""Serializer fields that take JSON's types as they are. DRF's own would read "1" as 1 and 1 as true."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.settings import api_settings

from approvals import masking
from approvals.domain.policy import is_glob
from approvals.domain.steps.records import UNDO_PREFIX
from approvals.models.runs import KEY_LENGTH
from audit import jsontext

MAX_SECONDS = 10 * 365 * 24 * 3600
MAX_WAIT_SECONDS = 60
MAX_SEQ = 2**62
MAX_TEXT, MAX_LINE, MAX_NAMES, MAX_GLOB_CHARACTERS = 100_000, 2000, 1000, 4000
# For what stays on a run's row, which every command on the run loads.
MAX_KEPT_BYTES, MAX_PLAN_ITEMS = 2**20, 1000
_WIDE_RANGE = re.compile(r"-[^\x00-\x7f]")


class StrictSerializer(serializers.Serializer[Any]):
    """A misspelt field must not pass for an absent one."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            raise serializers.ValidationError({name[:100]: ["Unknown field."] for name in unknown[:20]})
        return super().to_internal_value(data)

    @classmethod
    def check(cls, data: Any) -> Any:
        """Returns the validated data, or raises ValidationError."""
        if data is None:
            raise serializers.ValidationError({api_settings.NON_FIELD_ERRORS_KEY: ["Must be a JSON object."]})
        given = frozenset(data).intersection(_field_names(cls)) if isinstance(data, Mapping) else frozenset()
        return _shared(cls, given).run_validation(data)


@cache
def _field_names(shape: type[StrictSerializer]) -> frozenset[str]:
    return frozenset(shape().fields)


@lru_cache(maxsize=512)
def _shared(shape: type[StrictSerializer], given: frozenset[str]) -> StrictSerializer:
    """One with only the fields that matter if these are given.

    A new one copies all its fields, which costs more than a request. `run_validation` keeps no state.
    """
    serializer = shape()
    for name, field in list(serializer.fields.items()):
        if name not in given and not field.required and field.default is serializers.empty:
            del serializer.fields[name]
    return serializer


def only_with(data: dict[str, Any], condition: bool, problem: str, *names: str) -> None:
    """Refuses the named fields, if they are given, unless the condition holds."""
    if not condition and (misplaced := [name for name in names if data.get(name) is not None]):
        raise serializers.ValidationError(dict.fromkeys(misplaced, problem))


def each_error(detail: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """The messages of a ValidationError, each with the dotted path of its field."""
    if isinstance(detail, dict):
        for name, inner in detail.items():
            yield from each_error(inner, path if name == api_settings.NON_FIELD_ERRORS_KEY else (*path, str(name)))
    elif isinstance(detail, list):
        for index, inner in enumerate(detail):
            yield from each_error(inner, path if isinstance(inner, str) else (*path, str(index)))
    else:
        yield ".".join(path) or "body", str(detail)


@extend_schema_field({"type": "string", "minLength": 1, "maxLength": MAX_TEXT})
class Text(serializers.Field[str, str, str, Any]):
    """Free text, kept exactly."""

    longest = MAX_TEXT

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise serializers.ValidationError("Must be a string.")
        if not data.strip():
            raise serializers.ValidationError("Must not be blank.")
        if len(data) > self.longest:
            raise serializers.ValidationError(f"Must be at most {self.longest} characters.")
        return data


class Remark(Text):
    """Free text that only people read. No replay needs a credential in it, so none is stored."""

    def to_internal_value(self, data: Any) -> str:
        return masking.text(super().to_internal_value(data))


@extend_schema_field({"type": "string", "minLength": 1, "maxLength": MAX_LINE})
class Line(Remark):
    """A remark of which a run keeps many."""

    longest = MAX_LINE


@extend_schema_field({"type": "string", "minLength": 1, "maxLength": KEY_LENGTH})
class Name(Text):
    """A key, an attempt, a tool or the like."""

    longest = KEY_LENGTH

    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data)
        if "\x00" in name:
            raise serializers.ValidationError("Must not contain NUL.")
        return name


@extend_schema_field({"type": "string", "minLength": 1, "maxLength": MAX_LINE, "pattern": "^/"})
class AbsolutePath(Name):
    longest = MAX_LINE

    def to_internal_value(self, data: Any) -> str:
        if not (path := super().to_internal_value(data)).startswith("/"):
            raise serializers.ValidationError("Must be an absolute path, which starts with /.")
        return path


@extend_schema_field({"type": "string", "pattern": "^[0-9a-f]{32}$"})
class TraceId(Name):
    def to_internal_value(self, data: Any) -> str:
        if not re.fullmatch("[0-9a-f]{32}", name := super().to_internal_value(data)):
            raise serializers.ValidationError("Must be 32 hexadecimal digits, in lowercase.")
        return name


class RequestKey(Name):
    """Makes a command safe to send again. A page or the command line makes one up."""


class StepKey(Name):
    def to_internal_value(self, data: Any) -> str:
        # The undo of a step with the longest key must still be nameable.
        if isinstance(data, str) and data.startswith(UNDO_PREFIX) and data != UNDO_PREFIX:
            return UNDO_PREFIX + super().to_internal_value(data.removeprefix(UNDO_PREFIX))
        return super().to_internal_value(data)


class Names(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=Name(), **{"max_length": MAX_NAMES, **options})

    def to_internal_value(self, data: Any) -> Any:
        # DRF would check the length only after every item.
        if isinstance(data, list) and len(data) > (self.max_length or 0):
            raise serializers.ValidationError(f"Must have at most {self.max_length} items.")
        return tuple(super().to_internal_value(data))


class Globs(Names):
    """Each pattern is compiled under the write lock, and a range of characters is compiled one by one."""

    def to_internal_value(self, data: Any) -> Any:
        names = super().to_internal_value(data)
        if sum(len(name) for name in names if is_glob(name)) > MAX_GLOB_CHARACTERS:
            raise serializers.ValidationError(f"Those with * ? or [ may have {MAX_GLOB_CHARACTERS} characters in all.")
        if any("[" in name and _WIDE_RANGE.search(name) for name in names):
            raise serializers.ValidationError("A range in a pattern, such as [a-z], must be of ASCII characters.")
        return names


class _ByName(serializers.DictField):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (len(data) > MAX_NAMES or any(len(name) > KEY_LENGTH for name in data)):
            raise serializers.ValidationError(f"Must have at most {MAX_NAMES} names, of {KEY_LENGTH} characters each.")
        return super().to_internal_value(data)


class Choice(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        # DRF's own refusal repeats the value, however large.
        if not isinstance(data, str) or not (data in self.choices or (self.allow_blank and not data)):
            raise serializers.ValidationError(f"Must be one of {', '.join(self.choices)}.")
        return data


class Integer(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if not isinstance(data, int) or isinstance(data, bool):
            self.fail("invalid")
        return data


class Seconds(Integer):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"min_value": 1, "max_value": MAX_SECONDS, **options})


class Wait(serializers.FloatField):
    def __init__(self) -> None:
        help_text = "Seconds to wait for something to answer with."
        super().__init__(min_value=0, max_value=MAX_WAIT_SECONDS, default=0, help_text=help_text)


class Seq(Integer):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=MAX_SEQ, **options)


class Flag(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            self.fail("invalid")
        return data


class Time(serializers.DateTimeField):
    def enforce_timezone(self, value: datetime) -> datetime:
        if value.tzinfo is None:
            raise serializers.ValidationError("Must say its time zone, as in 2027-01-04T09:00:00Z.")
        try:
            return value.astimezone(UTC)
        except OverflowError:
            self.fail("overflow")


@extend_schema_field({})
class Json(serializers.Field[Any, Any, Any, Any]):
    """Any JSON value, null too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_null=True, **options)

    def to_internal_value(self, data: Any) -> Any:
        return data


class JsonRemark(Json):
    def to_internal_value(self, data: Any) -> Any:
        return masking.value(data)


@extend_schema_field({"type": "object", "additionalProperties": {}})
class JsonObject(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Must be a JSON object.")
        return data


def kept(value: Any) -> None:
    if len(jsontext.dumps(value).encode()) > MAX_KEPT_BYTES:
        raise serializers.ValidationError(f"Must be at most {MAX_KEPT_BYTES} bytes. Keep more than that in a memo.")


@extend_schema_field({"type": "array", "items": {}, "maxItems": MAX_PLAN_ITEMS})
class Plan(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, list):
            raise serializers.ValidationError("Must be a JSON array.")
        if len(data) > MAX_PLAN_ITEMS:
            raise serializers.ValidationError(f"Must have at most {MAX_PLAN_ITEMS} items.")
        kept(data)
        return data


class Flags(_ByName):
    child = Flag()


class Links(_ByName):
    child = AbsolutePath()


class Totals(_ByName):
    child = serializers.DecimalField(max_digits=1000, decimal_places=None)
