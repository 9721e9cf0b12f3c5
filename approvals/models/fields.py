from functools import lru_cache
from typing import TYPE_CHECKING, Any

from django.db import models

from audit import jsontext, vault

if TYPE_CHECKING:
    _Base = models.Field[Any, Any]
else:
    _Base = models.TextField


class JsonText(_Base):
    """JSON kept as text and read back as `shape`. PostgreSQL's own JSON type refuses NUL and reorders members.

    Free text from agents and people is kept this way too, because a text column cannot hold NUL either.
    """

    def __init__(self, shape: Any = Any, **options: Any) -> None:
        super().__init__(**options)
        self.shape = shape

    def deconstruct(self) -> Any:
        name, _, args, options = super().deconstruct()
        return name, "django.db.models.TextField", args, options

    def from_db_value(self, text: str | None, *_: object) -> Any:
        return None if text is None else jsontext.loads(text, self.shape)

    def get_prep_value(self, value: Any) -> str:
        return jsontext.dumps(value)


class SettingsText(JsonText):
    """A frozen `shape` that every request reads and that seldom changes. The same text gives the same object."""

    def from_db_value(self, text: str | None, *_: object) -> Any:
        return None if text is None else _remembered(text, self.shape)


_remembered = lru_cache(maxsize=256)(jsontext.loads)


class Encrypted(_Base):
    """Text that is of no use to whoever reads the database or a backup. It cannot be searched for."""

    def deconstruct(self) -> Any:
        name, _, args, options = super().deconstruct()
        return name, "django.db.models.TextField", args, options

    def from_db_value(self, stored: str, *_: object) -> str:
        return vault.decrypt(stored)

    def get_prep_value(self, value: str) -> str:
        return vault.encrypt(value)
