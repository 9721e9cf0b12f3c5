from typing import ClassVar

from msgspec import Struct

TYPES: dict[str, type["Event"]] = {}


class Event(Struct, frozen=True):
    TYPE: ClassVar[str]

    def __init_subclass__(cls) -> None:
        if "TYPE" in vars(cls):
            TYPES[cls.TYPE] = cls
