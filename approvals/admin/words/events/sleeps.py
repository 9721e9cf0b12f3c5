from django.utils.safestring import SafeString

from approvals.admin.words import sleeps
from approvals.admin.words.events.base import About, on
from approvals.admin.words.text import code, say, visible
from approvals.admin.words.times import duration, when
from approvals.admin.words.values import brief
from approvals.contract import events as ev


def _sleep_requested(e: ev.SleepRequested, a: About) -> SafeString:
    sentence = "asked for the sleep {}, of at most {}: “{}”"
    return say(sentence, code(e.key), duration(e.terms.max_seconds), visible(e.terms.reason, 300))


def _refused(e: ev.SleepEscalated, a: About) -> SafeString:
    if e.objection:
        return say("refused the sleep {}. {}", code(e.key), e.objection)
    return say("refused the sleep {}, which the dormancy budget does not cover.", code(e.key))


def _sleep_ended(e: ev.SleepEnded, a: About) -> SafeString:
    if e.woken_by == "person":
        return say("woke the run from the sleep {}.", code(e.key))
    return say("ended the sleep {}: {}.", code(e.key), sleeps.sleep_ending(e.woken_by))


def _signalled(e: ev.SignalReceived, a: About) -> SafeString:
    return say("sent the signal {}{}.", code(e.name), "" if e.data is None else say(", with {}", brief(e.data)))


def _extended(e: ev.BudgetExtended, a: About) -> SafeString:
    return say("extended this run's dormancy budget by {}.", sleeps.amount(e.count or None, e.seconds or None))


on(ev.SleepRequested, _sleep_requested)
on(ev.SleepStarted, lambda e, a: say("began the sleep {}, until {} at the latest.", code(e.key), when(e.wake_by)))
on(ev.SleepEscalated, _refused)
on(ev.SleepDelivered, lambda e, a: say("learnt that the sleep {} is over, and took the run up again.", code(e.key)))
on(ev.SleepEnded, _sleep_ended)
on(ev.SignalReceived, _signalled)
on(ev.BudgetExtended, _extended)
