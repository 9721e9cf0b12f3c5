"""The entries, the Merkle log over them, and how the scheduled work last went."""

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


class Identity(models.Model):
    """The log's origin and public key, as a verifier key. The last row is the present one."""

    verifier_key = models.TextField()
    pinned_at = models.DateTimeField()

    class Meta:
        default_permissions = []


class Handover(models.Model):
    """How the log came to a key: `text` is signed by that key and the one before it.

    `secret` is the key, encrypted under the one before, so that every node can follow. After a leak it is empty.
    """

    identity = models.OneToOneField(Identity, primary_key=True, on_delete=models.PROTECT)
    text = models.TextField()
    secret = models.TextField(blank=True)

    class Meta:
        default_permissions = []


class Unsealed(models.Model):
    """An entry that waits for the sealer. A trigger adds the row with the entry, so both commit together.

    A cursor over ids would not do: on PostgreSQL they commit out of order.
    """

    entry = models.OneToOneField(Entry, primary_key=True, on_delete=models.DO_NOTHING, db_constraint=False)

    class Meta:
        default_permissions = []


class Position(models.Model):
    """Where a sealed entry stands in the log."""

    index = models.BigIntegerField(primary_key=True)
    entry = models.OneToOneField(Entry, on_delete=models.PROTECT)

    class Meta:
        default_permissions = []


class Node(models.Model):
    """The hash of a leaf or a complete subtree. They are numbered in the order in which they come to be."""

    id = models.BigIntegerField(primary_key=True)
    hash = models.BinaryField(max_length=32)

    class Meta:
        default_permissions = []


class Checkpoint(models.Model):
    """`text` is the signed note for the first `size` entries."""

    size = models.BigIntegerField(primary_key=True)
    text = models.TextField()
    signed_at = models.DateTimeField()

    class Meta:
        default_permissions = []

    @classmethod
    def latest(cls) -> "Checkpoint | None":
        return cls.objects.order_by("-size").first()


class Stamp(models.Model):
    """An RFC 3161 authority's answer, in DER, for the text of the checkpoint of this size."""

    size = models.BigIntegerField(primary_key=True)
    answer = models.BinaryField()
    stamped_at = models.DateTimeField()

    class Meta:
        default_permissions = []


class Stamping(models.Model):
    """When a worker last asked the authority. `problem` is empty if the last answer was a stamp."""

    tried_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    class Meta:
        default_permissions = []


class Verification(models.Model):
    """`problem` is empty if the last one passed. A worker holds `leased_until` ahead while it runs one."""

    requested_at = models.DateTimeField(null=True)
    leased_until = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    size = models.BigIntegerField(null=True)
    problem = models.TextField(blank=True)

    class Meta:
        default_permissions = []


class SentCheckpoint(models.Model):
    """`deliveries` maps each destination's id to its delivery's."""

    size = models.BigIntegerField()
    queued_at = models.DateTimeField()
    deliveries = models.JSONField()

    class Meta:
        default_permissions = []
