from django.db import models


class Sweep(models.Model):
    """A pause or a resume on `source` that some runs have yet to hear of. It is not folded from the journal.

    The sweep goes from the newest run to the oldest, so that a tree's top is last, and has got past `run_id`.
    """

    source = models.CharField(max_length=255)
    opened_at = models.DateTimeField(null=True)
    run_id = models.CharField(max_length=36, blank=True)
