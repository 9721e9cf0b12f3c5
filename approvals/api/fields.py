"""Serializer fields that take JSON's types as they are. DRF's own would read "1" as 1 and 1 as true."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from approvals.contract.state.steps import UNDO_PREFIX
from approvals.models.runs import KEY_LENGTH

MAX_SECONDS = 10 * 365 * 24 * 3600
MAX_SEQ = 2**62


class Strict(serializers.Serializer[Any]):
    """A misspelt field must not pass for an absent one."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            raise serializers.ValidationError({name[:100]: ["Unknown field."] for name in unknown[:20]})
        return super().to_internal_value(data)


@extend_schema_field({"type": "string", "minLength": 1})
class Text(serializers.Field[str, str, str, Any]):
    """Free text, kept exactly."""

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise serializers.ValidationError("Must be a string.")
        if not data.strip():
            raise serializers.ValidationError("Must not be blank.")
        return data


@extend_schema_field({"type": "string", "minLength": 1, "maxLength": KEY_LENGTH})
class Name(Text):
    """A key, an attempt, a tool or the like."""

    def to_internal_value(self, data: Any) -> str:
        name = super().to_internal_value(data)
        if len(name) > KEY_LENGTH:
            raise serializers.ValidationError(f"Must be at most {KEY_LENGTH} characters.")
        if "\x00" in name:
            raise serializers.ValidationError("Must not contain NUL.")
        return name


class StepKey(Name):
    def to_internal_value(self, data: Any) -> str:
        # The undo of a step with the longest key must still be nameable.
        if isinstance(data, str) and data.startswith(UNDO_PREFIX) and data != UNDO_PREFIX:
            return UNDO_PREFIX + super().to_internal_value(data.removeprefix(UNDO_PREFIX))
        return super().to_internal_value(data)


class Names(serializers.ListField):
    def __init__(self, **options: Any) -> None:
        super().__init__(child=Name(), **{"max_length": 1000, **options})

    def to_internal_value(self, data: Any) -> Any:
        return tuple(super().to_internal_value(data))


class Whole(serializers.IntegerField):
    def to_internal_value(self, data: Any) -> int:
        if not isinstance(data, int) or isinstance(data, bool):
            self.fail("invalid")
        return data


class Seconds(Whole):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"min_value": 1, "max_value": MAX_SECONDS, **options})


class Seq(Whole):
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


@extend_schema_field({"type": "object", "additionalProperties": {}})
class JsonObject(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, dict):
            raise serializers.ValidationError("Must be a JSON object.")
        return data


@extend_schema_field({"type": "array", "items": {}})
class JsonArray(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, list):
            raise serializers.ValidationError("Must be a JSON array.")
        return data
