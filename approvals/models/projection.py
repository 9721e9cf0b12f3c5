"""The mapping between the rules' records and rows."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple

from django.db import models

from approvals.domain.base import R, Record

if TYPE_CHECKING:

    class _Model(models.Model, Generic[R]):
        class Meta:
            abstract = True

else:
    # Migrations copy a model's bases, and a class cannot inherit from a bare Generic.
    class _Model(models.Model):
        class Meta:
            abstract = True

        def __class_getitem__(cls, record: type[Record]) -> type:
            return cls


class RelatedRows(NamedTuple):
    """Rows of a related table that spell out one of a record's fields, so that it can be queried."""

    relation: str
    source: str
    rows: Callable[[Any], list[dict[str, Any]]]
    column: str = ""  # that holds each member, if the field is a tuple of names


def row_for_each_name(relation: str, source: str, column: str) -> RelatedRows:
    return RelatedRows(relation, source, lambda record: [{column: name} for name in getattr(record, source)], column)


class Projection(_Model[R]):
    """A row with a column for each field of `RECORD`, and for each of its properties in `DERIVED`."""

    RECORD: ClassVar[type[Record]]
    DERIVED: ClassVar[tuple[str, ...]] = ()
    RELATED_ROWS: ClassVar[tuple[RelatedRows, ...]] = ()

    class Meta:
        abstract = True

    @property
    def record(self) -> R:
        fields = {name: getattr(self, self.column(name)) for name in self.RECORD.__struct_fields__}
        return self.RECORD(**fields)  # type: ignore[return-value]

    @classmethod
    @cache
    def column(cls, name: str) -> str:
        attname: str = cls._meta.get_field(name).attname  # type: ignore[union-attr]
        return attname

    @classmethod
    def columns(cls, record: Record) -> dict[str, Any]:
        return {cls.column(name): getattr(record, name) for name in (*record.__struct_fields__, *cls.DERIVED)}

    @classmethod
    def changed_columns(cls, before: Record, after: Record) -> dict[str, Any]:
        # Python holds 1 equal to true and ignores member order, so JSON is compared by identity.
        names, read = cls._reader()
        return {
            cls.column(name): new
            for name, old, new in zip(names, read(before), read(after), strict=True)
            if old is not new and not (isinstance(new, str) and old == new)
        }

    @classmethod
    def key_columns(cls, key: Sequence[Any]) -> dict[str, Any]:
        return dict(zip(map(cls.column, cls.RECORD.KEY_FIELDS), key, strict=True))

    @classmethod
    def record_values(cls, rows: models.QuerySet[Any], omit: Sequence[str] = ()) -> models.QuerySet[Any, Any]:
        """What `record_of` takes. The two are several times quicker than `record`."""
        nothing = models.Value(None, models.BooleanField())
        return rows.values_list(
            *(nothing if name in omit else cls.column(name) for name in cls.RECORD.__struct_fields__)
        )

    @classmethod
    def record_of(cls, values: Sequence[Any]) -> R:
        return cls.RECORD(**dict(zip(cls.RECORD.__struct_fields__, values, strict=True)))  # type: ignore[return-value]

    @classmethod
    @cache
    def _reader(cls) -> tuple[tuple[str, ...], Callable[[Record], tuple[Any, ...]]]:
        names = (*cls.RECORD.__struct_fields__, *cls.DERIVED)
        return names, attrgetter(*names)
