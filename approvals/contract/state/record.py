from typing import ClassVar, TypeVar

from msgspec import Struct

Key = tuple[str, ...]


class Record(Struct, frozen=True, kw_only=True):
    KEY_FIELDS: ClassVar[tuple[str, ...]]

    @property
    def identity(self) -> Key:
        return tuple(getattr(self, name) for name in self.KEY_FIELDS)


R = TypeVar("R", bound=Record)
