from django.utils.safestring import SafeString

from approvals.admin.words.events.base import About, on
from approvals.admin.words.text import code, listing, say
from approvals.admin.words.times import duration, when
from approvals.contract import events as ev


def _configured_person(e: ev.PersonConfigured, a: About) -> SafeString:
    if not e.settings.active:
        return say("deactivated {}.", a.name)
    notify, away = e.settings.notify, e.settings.away
    told = say(" Notified by {}.", listing(destination.label for destination in notify)) if notify else ""
    gone = say(" Away until {}, with {} as stand-in.", when(away.until), away.stand_in) if away else ""
    groups = say(", in the groups {}", listing(e.settings.groups)) if e.settings.groups else ""
    roles = say("as {}", listing(e.settings.roles)) if e.settings.roles else "with no role"
    return say("configured {} {}{}.{}{}", a.name, roles, groups, told, gone)


def _configured_audit(e: ev.AuditConfigured, a: About) -> SafeString:
    settings = e.settings
    return say(
        "had checkpoints sent every {} to {}, the log verified every {}, and ended runs kept for {}.",
        duration(settings.checkpoint_every),
        listing([destination.label for destination in settings.notify] or ["nowhere"]),
        duration(settings.verify_every),
        duration(settings.retention) if settings.retention else "ever",
    )


on(ev.PersonConfigured, _configured_person)
on(
    ev.EmailChanged,
    lambda e, a: say("changed the address of {} from {} to {}.", a.name, e.before or "none", e.after or "none"),
)
on(ev.AgentConfigured, lambda e, a: say("configured the agent {}, at policy version {}.", a.name, e.policy_version))
on(ev.TokenCreated, lambda e, a: say("created a {} token for {}.", e.scope, e.agent or e.person))
on(ev.TokenRevoked, lambda e, a: say("revoked the token {}.", code(a.name)))
on(ev.AgentPaused, lambda e, a: say("paused the agent {}.", a.name))
on(ev.AgentResumed, lambda e, a: say("resumed the agent {}.", a.name))
on(ev.GapOpened, lambda e, a: say("noted that what {} did lately is forgotten, and must be reconciled.", a.name))
on(ev.GapReconciled, lambda e, a: say("reconciled what {} did after the backup.", a.name))
on(
    ev.TotalsIncomplete,
    lambda e, a: say("noted that a new total of {} lacks erased steps, and asks until they leave its window.", a.name),
)
on(ev.PortalPaused, lambda e, a: say("paused every agent."))
on(ev.PortalResumed, lambda e, a: say("lifted the pause on every agent."))
on(ev.AuditConfigured, _configured_audit)
on(
    ev.TokenRotated,
    lambda e, a: say("replaced the token {} with {}, from {}.", code(a.name), code(e.successor), when(e.expires_at)),
)
