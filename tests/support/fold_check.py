from functools import wraps

from django.apps import AppConfig


class FoldCheck(AppConfig):
    """Fails any write after which a stream's rows differ from the fold of its journal."""

    name = "tests.support"

    def ready(self):
        from approvals.actions import write
        from approvals.models.replay import discrepancies

        keep = write._keep

        @wraps(keep)
        def keep_and_check(last_entry, turn):
            keep(last_entry, turn)
            if streams := {draft.stream for draft in turn.drafts}:
                found = list(discrepancies(*streams))
                assert not found, found

        write._keep = keep_and_check
