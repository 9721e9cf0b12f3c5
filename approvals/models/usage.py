"""How much agents have stored. It is not folded from the journal, and is close enough for a quota."""

from django.db import models


class Usage(models.Model):
    """`subject` is an agent's day, a pause, an ended tree, or a quota of which an owner has been told that day."""

    subject = models.CharField(max_length=255, primary_key=True)
    stored_bytes = models.BigIntegerField(default=0)
    since = models.DateTimeField(db_index=True)
