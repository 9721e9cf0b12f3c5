from typing import Any

from msgspec.structs import replace

from approvals.contract import events
from approvals.contract.fold.marks import resumption
from approvals.contract.state import PORTAL_STREAM, Agent, Pause, Person, Token
from approvals.contract.world import World
from audit.format import Draft


def fold(world: World, name: str, entry: Draft) -> None:
    match event := entry.data:
        case events.PersonConfigured(settings=settings):
            was = world.find(Person, name)
            leaves = was is not None and was.is_active and not settings.active
            in_portal = entry.actor.kind == "person" if leaves else was is not None and was.deactivated_in_portal
            world.put(
                Person(
                    username=name,
                    seq=entry.seq,
                    email=settings.email,
                    is_active=settings.active,
                    is_approver="approver" in settings.roles,
                    is_auditor="auditor" in settings.roles,
                    is_administrator="administrator" in settings.roles,
                    groups=settings.groups,
                    notify=settings.notify,
                    away=settings.away,
                    deactivations=was.deactivations + leaves if was else 0,
                    deactivated_in_portal=in_portal and not settings.active,
                )
            )
        case events.AgentConfigured():
            before = world.find(Agent, name)
            kept = before.measures if before else {}
            measures = (rule.measure for rule in event.settings.policy.rules if rule.total)
            agent = before or Agent(name=name, seq=0, settings=event.settings, policy_version=0)
            world.put(
                replace(
                    agent,
                    seq=entry.seq,
                    settings=event.settings,
                    policy_version=event.policy_version,
                    measures={measure: kept.get(measure, event.policy_version) for measure in measures},
                )
            )
        case events.TotalsIncomplete():
            agent = world.agent(name)
            still = {measure: until for measure, until in agent.incomplete_until.items() if until > entry.time}
            world.change(agent, seq=entry.seq, incomplete_until=still | event.until)
        case events.GapOpened():
            agent = world.agent(name)
            since = agent.gap_from if agent.gap_to else event.since
            world.change(agent, seq=entry.seq, gap_from=since, gap_to=entry.time)
        case events.GapReconciled():
            world.change(world.agent(name), seq=entry.seq, gap_from=None, gap_to=None)
        case events.TokenCreated():
            world.put(
                Token(
                    id=name,
                    seq=entry.seq,
                    secret_sha256=event.secret_sha256,
                    agent=event.agent,
                    person=event.person,
                    acts_for=event.acts_for,
                    scope=event.scope,
                    created_at=entry.time,
                    expires_at=event.expires_at,
                )
            )
        case events.TokenRotated():
            world.change(world.get(Token, name), seq=entry.seq, expires_at=event.expires_at, successor=event.successor)
        case events.TokenRevoked():
            world.change(world.get(Token, name), seq=entry.seq, revoked_at=entry.time)
        case events.AgentPaused() | events.AgentResumed():
            holder = world.portal() if entry.stream == PORTAL_STREAM else world.agent(name)
            world.put(replace(holder, seq=entry.seq, **_paused_or_resumed(holder.pauses, entry)))
        case events.AuditConfigured():
            world.put(replace(world.portal(), seq=entry.seq, audit=event.settings))
        # What is left is there for auditors, and changes no state.
        case _ if entry.stream == PORTAL_STREAM:
            world.put(replace(world.portal(), seq=entry.seq))
        case _:
            world.change(world.get(Person, name), seq=entry.seq)


def _paused_or_resumed(standing: tuple[Pause, ...], entry: Draft) -> dict[str, Any]:
    event = entry.data
    if isinstance(event, events.AgentResumed):
        return {"pauses": (), **resumption(entry)}
    pause = Pause(
        source=entry.stream,
        by=entry.actor,
        reason=event.reason,
        at=entry.time,
        grace_until=event.grace_until or entry.time,
        seq=entry.seq,
        force=event.force,
    )
    return {"pauses": (*standing, pause) if event.grace_until else (pause,)}
