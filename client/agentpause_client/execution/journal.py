"""What a run had done and remembered when an execution began, read in a few requests."""

from collections import defaultdict
from collections.abc import Iterable

from agentpause_client import keys
from agentpause_client.values import Json

# The client keeps notes of its own among a run's memos.
OWN = "agentpause:"
EDIT = f"{OWN}edit:"
CHILD = f"{OWN}child:"
CHECKPOINT = f"{OWN}checkpoint:"
RETRIED = f"{OWN}retried:"
WOKE = f"{OWN}woke:"
SAME_CALL = f"{OWN}same-call"  # among the steps: a question on whether a call is an earlier one


def is_history(step: Json) -> bool:
    """Whether the step has an outcome or may have had an effect, so that no edit can change it."""
    return step["state"] not in ("waiting", "ready")


class Journal:
    def __init__(self, steps: Iterable[Json] = (), memos: Iterable[Json] = (), sleeps: Iterable[Json] = ()) -> None:
        self.steps = {step["key"]: step for step in steps}
        self.memos = {memo["key"]: memo for memo in memos}
        self.sleeps = {sleep["key"]: sleep for sleep in sleeps}
        self.edits: list[Json] = [memo["value"] for key, memo in self.memos.items() if key.startswith(EDIT)]
        # An edit may take the retry out of the task, which must then learn what the step came to in the end.
        edited_at = max((edit["seq"] for edit in self.edits), default=0)
        notes = [
            memo["value"] for key, memo in self.memos.items() if key.startswith(RETRIED) and memo["seq"] > edited_at
        ]
        self.retried: dict[tuple[str, int], Json] = {(note["key"], note["place"]): note for note in notes}
        self.has_doubts = any(key.startswith(SAME_CALL) for key in self.steps)
        self.found_as: dict[str, Json | None] = {}  # by a call's key, the step that it was matched to
        self._unreplayed: dict[str, dict[str, Json]] = defaultdict(dict)
        for key, step in self.steps.items():
            if step["tool"] and keys.is_derived(key):
                self._unreplayed[step["tool"]][key] = step

    def replayed(self, step: Json) -> bool:
        """Returns whether this call is the first to come to it."""
        return self._unreplayed[step["tool"]].pop(step["key"], None) is not None

    def unreplayed(self, tool: str) -> list[Json]:
        """The tool's steps that are known only by their arguments, and that this execution has not come to."""
        return list(self._unreplayed[tool].copy().values())

    def verdict_on(self, key: str) -> Json | None:
        """The portal's answer for a step whose story is over."""
        step = self.steps.get(key)
        if not step or step["state"] not in ("done", "failed", "denied"):
            return None
        return {**(step["denial"] or {}), **step, "verdict": step["state"]}

    def memo_key(self, key: str) -> str:
        """Where the memo is kept, given the edits that had it computed again."""
        redone_at = [edit["seq"] for edit in self.edits if key in edit["redo"]]
        return keys.after_edit(key, max(redone_at)) if redone_at else key

    def unspent_memos(self) -> list[str]:
        """The memos that nothing has been done with yet: no step has an outcome, and no child began, after them."""
        acts = [step["seq"] for step in self.steps.values() if is_history(step)]
        acts += [memo["seq"] for key, memo in self.memos.items() if key.startswith(CHILD)]
        latest = max(acts, default=0)
        copies = {keys.after_edit(key, edit["seq"]) for edit in self.edits for key in edit["redo"]}
        later = [key for key, memo in self.memos.items() if memo["seq"] > latest]
        return [key for key in later if not key.startswith(OWN) and key not in copies]
