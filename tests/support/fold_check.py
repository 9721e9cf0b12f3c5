from functools import wraps

from django.apps import AppConfig


class FoldCheck(AppConfig):
    """Fails any write after which a stream's rows differ from the fold of its journal."""

    name = "tests.support"

    def ready(self):
        from approvals.commands import write
        from approvals.models.replay import discrepancies

        keep = write._save

        @wraps(keep)
        def keep_and_check(last_entry, ctx):
            keep(last_entry, ctx)
            if streams := {draft.stream for draft in ctx.drafts}:
                found = list(discrepancies(*streams))
                assert not found, found

        write._save = keep_and_check
