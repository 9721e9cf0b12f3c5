from approvals.admin.words.events.base import on
from approvals.admin.words.text import say
from approvals.contract import events as ev

on(ev.LogExported, lambda e, a: say("took this out of the log: {}.", e.form))
