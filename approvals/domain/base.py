"""What every record and every event is."""

from typing import ClassVar, TypeVar

from msgspec import Struct

Key = tuple[str, ...]


class Record(Struct, frozen=True, kw_only=True):
    KEY_FIELDS: ClassVar[tuple[str, ...]]

    @property
    def identity(self) -> Key:
        return tuple(getattr(self, name) for name in self.KEY_FIELDS)


R = TypeVar("R", bound=Record)


TYPES: dict[str, type["Event"]] = {}


class Event(Struct, frozen=True):
    TYPE: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "TYPE" in vars(cls):
            TYPES[cls.TYPE] = cls
