from typing import Any, Literal, cast

from django.db import models

from audit.format import Actor, payload_data


class Entry(models.Model):
    """One thing that happened. `text` is the evidence; the other columns repeat it for queries.

    Database triggers refuse every UPDATE and DELETE. SQLite drops a table's triggers when a migration
    rebuilds it, so such a migration must install them again.
    """

    stream = models.CharField(max_length=200)
    seq = models.PositiveBigIntegerField()
    time = models.DateTimeField()
    type = models.CharField(max_length=64)
    actor_kind = models.CharField(max_length=8)
    actor_name = models.CharField(max_length=150)
    agent = models.CharField(max_length=100, blank=True)
    text = models.TextField()

    class Meta:
        verbose_name_plural = "entries"
        default_permissions = ["view"]
        constraints = [models.UniqueConstraint(fields=["stream", "seq"], name="entry_position")]
        indexes = [
            models.Index(fields=["time", "id"], name="entry_time"),
            models.Index(fields=["agent", "time", "id"], name="entry_of_agent"),
            models.Index(fields=["type", "time", "id"], name="entry_of_type"),
            models.Index(
                fields=["actor_name", "time", "id"], condition=models.Q(actor_kind="person"), name="entry_by_person"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.stream} #{self.seq}"

    @property
    def actor(self) -> Actor:
        return Actor(cast(Literal["person", "agent", "system"], self.actor_kind), self.actor_name)

    @property
    def erased(self) -> bool:
        return not hasattr(self, "payload")

    @property
    def data(self) -> Any:
        """None once it is erased."""
        return None if self.erased else payload_data(self.payload.text)


class Payload(models.Model):
    """An entry's data. It stands apart so that erasing it leaves the entry and its hash intact."""

    entry = models.OneToOneField(Entry, primary_key=True, on_delete=models.PROTECT)
    text = models.TextField()

    class Meta:
        default_permissions = []
