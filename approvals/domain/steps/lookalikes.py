"""A `once` step with no key of its own is known by its arguments, so a deploy that changes those renames it."""

from typing import Any

from approvals.domain.records import Proposal, Run, Step
from approvals.domain.state import State
from approvals.domain.steps import once
from approvals.domain.steps.records import is_known_by_arguments, signature_of, value_digests
from audit.jsontext import same


def earlier(state: State, run: Run, key: str, proposal: Proposal, defaulted: tuple[str, ...]) -> Step | None:
    """A step of another run that may have had its effect, and that may be this call under an earlier signature."""
    if not is_known_by_arguments(key, proposal):
        return None
    args = proposal.args or {}
    given = {name: value for name, value in args.items() if name not in defaulted}
    digests = value_digests(run.agent, proposal.tool, given)
    for step in state.once_steps_sharing(digests, signature_of(args), same_signature=len(given) < len(args)):
        if step.run != run.id and once.may_have_had_effect(step) and _may_be(step.proposal.args or {}, args, given):
            return step
    return None


def _may_be(stored: dict[str, Any], args: dict[str, Any], given: dict[str, Any]) -> bool:
    """Whether what the caller gave is as it was, but for parameters that were added, removed or renamed."""
    kept = stored.keys() & given.keys()
    if not all(same(stored[name], given[name]) for name in kept):
        return False
    gone = [stored[name] for name in stored.keys() - args.keys()]
    new = [given[name] for name in given.keys() - stored.keys()]
    changed = [value for value in new if not any(same(value, old) for old in gone)]
    lost = [old for old in gone if not any(same(value, old) for value in new)]
    # Under a new name, another number may be the same amount in another unit. Another text is another thing.
    is_about_another = all(any(isinstance(value, str) for value in values) for values in (changed, lost))
    return not changed or (bool(kept) and not is_about_another)
