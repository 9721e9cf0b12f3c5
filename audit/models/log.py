"""The Merkle log over the entries. Triggers keep all of it but `Unsealed` append-only."""

from django.db import models

from audit.models.entries import Entry


class Identity(models.Model):
    """The log's origin and public key, as a verifier key. The last row is the present one."""

    verifier_key = models.TextField()
    pinned_at = models.DateTimeField()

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
