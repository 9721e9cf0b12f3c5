"""What a run may do, and whose word counts for it, as things stand now."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct

from approvals.domain import policy
from approvals.domain.policy import Effect, Match, Situation, totals
from approvals.domain.records import Agent, Person, Run, Step
from approvals.domain.state import State
from approvals.domain.steps import situations

# Rules that no policy holds. Their parentheses keep them apart from configured names.
AGENT_ASKED = "(the agent asked)"
ASKED_BEFORE = "(asked before)"
NOT_PERMITTED = "(not among its tools)"
STEERED = "(steered)"
MAY_HAVE_RUN = "(may have run after the backup)"
MAY_REPEAT = "(may repeat another run's call)"


class Assessment(Struct, frozen=True, kw_only=True):
    """What permissions and policies say about a call. Those that are only `observed` bind nobody."""

    rules: tuple[Match, ...]
    policy_versions: dict[str, int]
    denial: str | None
    observed: tuple[Match, ...] = ()

    @property
    def would(self) -> Effect | None:
        return policy.strictest(self.observed) if self.observed else None

    @property
    def asks(self) -> tuple[Match, ...]:
        return tuple(rule for rule in self.rules if rule.then == "ask")


def may_have_run(rule: Match) -> bool:
    """Whether it holds a call that may have had its effect already."""
    return rule.name in (MAY_HAVE_RUN, MAY_REPEAT)


def assess(state: State, run: Run, step: Step, args: Any, now: datetime) -> Assessment:
    rules: list[Match] = []
    observed: list[Match] = []
    versions: dict[str, int] = {}
    denial = None
    if step.tool is not None:
        call = situations.of(state, step, args, now)
        for agent in state.agents_above(run):
            versions[agent.name] = agent.policy_version
            binding, watching = _matches(agent, call, totals.reckoner(state, agent, step, now))
            rules += binding
            observed += watching
        denial = missing_permission(state, run, step.tool) or _denial_by(rules)
    if step.proposal.ask or step.tool is None:
        rules.append(Match(agent=run.agent, name=AGENT_ASKED, then="ask"))
    if step.tool is not None and _may_be_forgotten(state, run, step):
        rules.append(Match(agent=run.agent, name=MAY_HAVE_RUN, then="ask"))
    if step.resembles:
        rules.append(Match(agent=run.agent, name=MAY_REPEAT, then="ask"))
    return Assessment(rules=tuple(rules), policy_versions=versions, denial=denial, observed=tuple(observed))


def _matches(agent: Agent, call: Situation, reckon: policy.Reckon) -> tuple[list[Match], list[Match]]:
    """Those that bind, and those that are only observed."""
    own = agent.settings.policy
    found = policy.matches(own, agent.name, call, reckon, own.all_rules)
    if agent.is_observed:
        is_permitted = policy.names_tool(agent.settings.tools, call.tool)
        return [], found if is_permitted else [Match(agent=agent.name, name=NOT_PERMITTED, then="deny")]
    if not (watched := {rule.name for rule in own.rules if rule.observe}):
        return found, []
    binding = policy.matches(own, agent.name, call, reckon, own.binding_rules)
    return binding, [match for match in found if match.name in watched]


def _may_be_forgotten(state: State, run: Run, step: Step) -> bool:
    """Another run may have spent a `once` key. Otherwise a repeat has the same idempotency key."""
    gap_to, began = state.agent(run.agent).gap_to, state.run(run.root).opened_at
    return gap_to is not None and (step.once or (not step.proposal.retry_safe and began <= gap_to))


def missing_permission(state: State, run: Run, tool: str) -> str | None:
    """Why the run may not use the tool, if it may not."""
    below = None
    for above in state.lineage(run):
        settings = state.agent(above.agent).settings
        binds = settings.mode == "enforce"
        if binds and not policy.names_tool(settings.tools, tool):
            return f"The agent {above.agent} is not permitted to use this tool."
        if binds and not policy.names_tool(above.agent_tools, tool):
            return f"The agent {above.agent} was not permitted to use this tool when its run opened."
        if above.declared.tools is not None and not policy.names_tool(above.declared.tools, tool):
            return f"The run of {above.agent} did not declare this tool."
        if below and below.agent not in (above.agent, *settings.delegates_to):
            return f"The agent {above.agent} no longer delegates to {below.agent}."
        if settings.requires_parent and above.parent is None:
            return f"The agent {above.agent} may now work only as a subagent."
        below = above
    return None


def _denial_by(rules: list[Match]) -> str | None:
    rule = next((rule for rule in rules if rule.then == "deny"), None)
    if rule is None:
        return None
    if rule.name == policy.DEFAULT_RULE:
        return f"No rule of {rule.agent} allows this, and its default is to deny."
    doubt = f", which could not be evaluated: {rule.error}" if rule.error else ""
    return f'Denied by the rule "{rule.name}" of {rule.agent}{doubt}. {rule.message or ""}'.rstrip()


def owners(state: State, run: Run) -> list[str]:
    return list(dict.fromkeys(above.owner for above in state.lineage(run)))


def backups(state: State, run: Run) -> list[str]:
    return named(state, (name for agent in state.agents_above(run) for name in agent.settings.backups))


def controllers(state: State, run: Run) -> list[str]:
    """The owners and backups of the run and of the runs above it."""
    return list(dict.fromkeys([*owners(state, run), *backups(state, run)]))


def default_voters(state: State, run: Run) -> list[str]:
    """The controllers, less an administrator who only made themselves one."""
    voting_owners = (above.owner for above in state.lineage(run) if above.ownerships[-1].may_vote)
    return list(dict.fromkeys([*voting_owners, *backups(state, run)]))


def represented(state: State, run: Run, step: Step) -> set[str]:
    """The people on whose behalf the step was requested."""
    return {name for name in (step.acts_for, *(above.acts_for for above in state.lineage(run))) if name}


def active(state: State, names: Iterable[str]) -> list[str]:
    return [name for name in names if (person := state.find(Person, name)) and person.is_active]


def named(state: State, approvers: Iterable[str]) -> list[str]:
    """The people that a rule's `approvers` stand for now."""
    people: list[str] = []
    for name in approvers:
        in_group = state.members(name.removeprefix(policy.GROUP_PREFIX)) if policy.is_group(name) else None
        people += [name] if in_group is None else [person.username for person in in_group]
    return list(dict.fromkeys(people))


def voters_among(state: State, names: Iterable[str]) -> list[str]:
    return [name for name in active(state, names) if state.get(Person, name).is_approver]


def eligible(state: State, run: Run, step: Step, rule: Match) -> list[str]:
    """Who may vote under the rule now. The person whom a call is for may confirm it, and never counts for more."""
    if rule.confirm:
        return active(state, rule.approvers)
    barred = represented(state, run, step)
    addressed = named(state, rule.approvers) if rule.approvers else default_voters(state, run)
    return [name for name in voters_among(state, addressed) if name not in barred]


def eligible_for_any(state: State, run: Run, step: Step, rules: Iterable[Match]) -> list[str]:
    return list(dict.fromkeys(name for rule in rules for name in eligible(state, run, step, rule)))


def quorums_met(
    state: State, run: Run, step: Step, rules: Iterable[Match], voters: Iterable[str], proven: Iterable[str]
) -> bool:
    """Under a step-up rule only the `proven` voters count, who gave a passkey or an authenticator code."""
    cast = set(voters)
    strong = cast.intersection(proven)

    def votes(rule: Match) -> int:
        return len((strong if rule.step_up else cast).intersection(eligible(state, run, step, rule)))

    return all(votes(rule) >= rule.quorum for rule in rules)
