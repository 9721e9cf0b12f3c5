"""Crashes, resends and people's commands in any order.

The machine keeps its own account of effects, approvals and pauses, and holds the rules to it.
"""

import itertools
import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from msgspec.structs import replace

from approvals.domain import events, records
from approvals.domain.approvals import decisions
from approvals.domain.context import SYSTEM
from approvals.domain.control import edits, pauses, undo
from approvals.domain.dormancy import sleeping
from approvals.domain.fold import fold
from approvals.domain.policy import Policy, Rule
from approvals.domain.refusals import Refusal
from approvals.domain.runs import lifecycle, ownership
from approvals.domain.state import State
from approvals.domain.steps import asking, results
from approvals.domain.team.configuration import Configuration, configure
from audit import jsontext
from audit.format import Actor
from tests.support.memory import Memory

pytestmark = [pytest.mark.one_database, pytest.mark.slow]

OWNER, BOT = Actor("person", "owner"), Actor("agent", "bot")
TRANSFER = records.ProhibitedInterruption(
    name="transfer", tools=("debit", "credit"), reason="In flight", max_seconds=60
)
ASKS = Rule(name="large", tool="refund", when="args.amount > 100", then="ask")
POLICIES = {"usual": (ASKS,), "strict": (replace(ASKS, then="deny"),), "loose": ()}
STEPS = {
    "lookup": records.Proposal(tool="lookup", args={}),
    "refund": records.Proposal(tool="refund", args={"amount": 180}),
    "refund, retry-safe": records.Proposal(tool="refund", args={"amount": 180}, retry_safe=True),
    "refund, once": records.Proposal(tool="refund", args={"amount": 180}, once="agent"),
    "email, once": records.Proposal(tool="email", args={}, once="agent"),
    **{f"{tool} {n}": records.Proposal(tool=tool, args={}) for tool in TRANSFER.tools for n in (1, 2)},
}
MOST_SLEEPS = 3
any_index = st.integers(0, 11)
# What a process does with a `go`: whether the effect happens, and what it will report.
FATES = {
    "works": (True, "done"),
    "fails": (False, "failed"),
    "times out after the effect": (True, "unknown"),
    "times out before the effect": (False, "unknown"),
    "dies after the effect": (True, None),
    "dies before the effect": (False, None),
    "gives up": (False, "not_run"),
}
fates = st.sampled_from(["works"] * 4 + list(FATES))
seldom = st.sampled_from([False, False, False, True])
# Hypothesis switches rules off at random. Bursts of work ride on other rules, so that no story is all pauses.
bursts = st.lists(st.tuples(any_index, st.sampled_from(list(STEPS)), fates, seldom, seldom), min_size=3, max_size=8)


@dataclass
class Stop:
    reaches: object
    grace_until: object
    at: int


class Portal(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.memory = Memory()
        self.counter = itertools.count(1)
        self.run_ids = []
        self.sent = []
        self.unreported = []
        self.effects = Counter()
        self.had_effect = set()
        self.granted = set()
        self.paying_a_debit = set()
        self.approved = {}
        self.stops = {}
        self.seen_paused = set()
        self.aborted = set()
        self.undo_requested = {}
        self.undo_waiting = {}
        self.credits_owed = Counter()
        self.set_policy("usual", True)

    def run(self, index):
        return self.memory.load(records.Run, (self.run_ids[index % len(self.run_ids)],))

    def send(self, actor, run, command, then=lambda answer: None):
        """Send a command, and keep it so that the network can deliver it again at any later time."""

        self.memory.now += timedelta(microseconds=1)  # so that effects have an order

        def on_run(ctx):
            current = ctx.current(run)
            return command(ctx, lifecycle.note_contact(ctx, current) if actor == BOT else current)

        def deliver():
            with suppress(Refusal):
                then(self.memory.execute(actor, on_run, run.id))

        self.sent.append(deliver)
        deliver()

    # The agent

    @initialize(pause_points=st.booleans(), burst=bursts)
    def start(self, pause_points, burst):
        self.open_run(None, False, False)
        self.open_run(0, pause_points, False)
        self.open_run(None, pause_points, True)
        self.work(burst)

    @rule(burst=bursts)
    def work(self, burst):
        for request in burst:
            self.ask(*request)

    @precondition(lambda self: len(self.run_ids) < 6)
    @rule(parent=st.none() | any_index, pause_points=st.booleans(), credentials=st.booleans())
    def open_run(self, parent, pause_points, credentials):
        run_id, parent_id = f"r{next(self.counter)}", None if parent is None else self.run(parent).id
        declared = records.Declaration(
            intent="Work",
            pause_points=("refund",) * pause_points,
            credentials=("bank",) * credentials,
            prohibited_interruptions=(TRANSFER,),
        )
        opening = lifecycle.Opening(key=run_id, parent=parent_id, declared=declared)
        with suppress(Refusal):
            self.memory.execute(BOT, partial(lifecycle.open_run, run_id=run_id, opening=opening), parent_id)
            self.run_ids.append(run_id)

    def ask(self, index, key, fate="works", slow=False, lost=False, proposal=None):
        """`slow`: the report is left for later. `lost`: the answer never arrives."""
        run = self.run(index)
        before = self.memory.load(records.Step, (run.id, key))
        request = asking.StepRequest(
            key=key,
            attempt=f"a{next(self.counter)}",
            proposal=proposal or STEPS[key],
            lease_seconds=20,
            retry=before.attempt if before else None,
        )
        process = {"listening": not lost, "finished": False}

        def hear(verdict):
            if verdict.kind == "go":
                self.check_grant(run, request, verdict.details["args"])
            if process["listening"] and not process["finished"]:
                process["finished"] = True
                if verdict.kind == "go":
                    self.execute(run, request, fate)
                elif lost:
                    self.unreported.append((run, events.StepReported(key, request.attempt, "not_run")))
            process["listening"] = True

        self.send(BOT, run, partial(asking.ask, request=request), hear)
        if not slow and self.unreported:
            self.report(-1)

    @rule(index=any_index, fate=fates)
    def replay_the_task(self, index, fate):
        """Ask again for every open step, as a resumed agent does."""
        run = self.run(index)
        self.recheck(index, True)
        for step in self.memory.all(records.Step):
            if step.run == run.id and step.state not in ("done", "denied"):
                self.ask(index, step.key, fate, proposal=step.proposal)

    def execute(self, run, request, fate):
        happens, outcome = FATES[fate]
        effect = request.key if request.proposal.once else (run.id, request.key)
        if happens:
            self.had_effect.add((run.id, request.key, request.attempt))
            deduplicated = request.proposal.retry_safe and self.effects[effect]
            self.effects[effect] += not deduplicated
        if outcome:
            reversal = records.Call(tool="reverse", args={}) if outcome == "done" and request.key != "lookup" else None
            self.unreported.append((run, events.StepReported(request.key, request.attempt, outcome, undo=reversal)))

    def check_grant(self, run, request, args):
        key, tool, now = request.key, request.proposal.tool, self.memory.now
        resent = (run.id, key, request.attempt) in self.granted
        self.granted.add((run.id, key, request.attempt))
        if tool == "refund":
            assert self.may_refund, "granted without the permission"
            if args["amount"] > 100 and self.policy != "loose":
                assert self.policy == "usual", "granted against a deny rule"
                assert self.approved.get((run.id, key)) == args, "granted without approval"
        if tool == "debit" and not resent:
            self.credits_owed[run.id] += 1
        paying = sum(run_id == run.id for run_id, _ in self.paying_a_debit)
        if tool == "credit" and not resent and paying < self.credits_owed[run.id]:
            self.paying_a_debit.add((run.id, key))
        asleep = self.memory.load(records.Run, (run.id,)).dormancy
        assert not asleep or key.startswith("undo:"), "granted while dormant"
        stops = [stop for stop in self.stops.values() if stop.reaches(run)]
        if key.startswith("undo:"):
            assert "agent" not in self.stops, "an undo ignored the agent's pause"
            assert all(stop.at < self.undo_requested[run.id] for stop in stops), "an undo ignored a later pause"
            self.check_undo_is_the_newest(run, key, resent)
        elif stops or run.id in self.aborted:
            completes_transfer = tool == "credit" and self.credits_owed[run.id] > 0
            short_of_a_pause_point = (
                run.declared.pause_points
                and tool not in ("refund", "debit")
                and all(now < stop.grace_until for stop in stops)
                and run.id not in self.seen_paused | self.aborted
            )
            assert completes_transfer or short_of_a_pause_point, "granted after a pause or an abort"

    def check_undo_is_the_newest(self, run, key, resent):
        def acted_at(run_id, undo_key):
            return self.memory.load(records.Step, (run_id, undo_key.removeprefix("undo:"))).acted_at

        tree = [other for other in self.memory.all(records.Run) if other.root == run.root]
        queued = [acted_at(other.id, queued_key) for other in tree for queued_key in other.undo_queue]
        assert resent or acted_at(run.id, key) == max(queued), "an undo overtook a newer one"

    @precondition(lambda self: self.unreported)
    @rule(index=any_index)
    def report(self, index):
        run, reported = self.unreported.pop(index % len(self.unreported))

        def count_credit(step):
            if step.state == "done" and (run.id, step.key) in self.paying_a_debit:
                self.paying_a_debit.remove((run.id, step.key))
                self.credits_owed[run.id] = max(0, self.credits_owed[run.id] - 1)

        self.send(BOT, run, partial(results.report, reported=reported), count_credit)

    @rule(index=any_index, works=st.sampled_from([True, True, False]))
    def recheck(self, index, works):
        run = self.run(index)
        credentials = dict.fromkeys(run.declared.credentials, works)
        stop = (lambda _: None) if all(credentials.values()) else partial(self.note_pause, run, 0)
        self.send(BOT, run, partial(edits.recheck, seq=run.seq, credentials=credentials), stop)

    @rule(index=any_index, what=st.sampled_from(["heartbeat", "release", "claim", "completed", "failed"]))
    def housekeeping(self, index, what):
        run = self.run(index)
        commands = {
            "heartbeat": partial(lifecycle.heartbeat, attempts={attempt for _, _, attempt in self.granted}),
            "release": partial(lifecycle.release, seq=run.seq),
            "claim": partial(lifecycle.claim, worker="w"),
        }
        if what in commands:
            self.send(BOT, run, commands[what])
        else:
            self.send(
                BOT, run, partial(lifecycle.finish, finished=events.RunFinished(what, None)), partial(self.end, run)
            )

    @rule(index=any_index, key=st.sampled_from("abcd"), seconds=st.sampled_from([60, 500]), burst=bursts)
    def sleep(self, index, key, seconds, burst):
        terms = records.SleepTerms(
            type="predictive",
            reason="Idle",
            resume_condition="Later",
            max_seconds=seconds,
            safety_contact="owner",
            signal="s",
        )
        run, request = self.run(index), sleeping.SleepRequest(key=key, terms=terms)

        def hear(verdict):
            if verdict == "escalated" and run.id not in self.stops:
                self.note_pause(run, 0, None)

        self.send(BOT, run, partial(sleeping.sleep, request=request), hear)
        self.work(burst)

    # People

    @rule(index=any_index, what=st.sampled_from(["signal", "wake", "extend"]))
    def tend_a_sleeper(self, index, what):
        run, key = self.run(index), f"k{next(self.counter)}"
        commands = {
            "signal": partial(sleeping.signal, received=events.SignalReceived(key, "s")),
            "wake": partial(sleeping.wake, key=run.dormancy.key if run.dormancy else "a", reason="Needed"),
            "extend": partial(sleeping.extend_budget, extended=events.BudgetExtended(key, "Once more", 1, 500)),
        }
        self.send(OWNER, run, commands[what])

    @precondition(lambda self: self.memory.all(records.Approval))
    @rule(index=any_index, choice=st.sampled_from(["approve", "approve", "deny", 90, 150]))
    def decide(self, index, choice):
        approvals = sorted(self.memory.all(records.Approval), key=lambda approval: approval.status != "pending")
        approval = approvals[index % min(len(approvals), 2)]
        steered = {"amount": choice} if isinstance(choice, int) else None
        decision = records.Decision(decision="steer" if steered else choice, reason="Checked", args=steered)

        def command(ctx, run):
            was_pending = ctx.state.approval(approval.token).status == "pending"
            decisions.decide(ctx, ctx.state.approval(approval.token), decision)
            if was_pending and choice != "deny":
                self.approved[run.id, approval.key] = steered or approval.args

        self.send(OWNER, self.memory.load(records.Run, (approval.run,)), command)

    @rule()
    def settle_truthfully(self):
        for step in self.memory.all(records.Step):
            for attempt in step.attempts:
                if attempt.outcome == "unknown":
                    outcome = "done" if (step.run, step.key, attempt.id) in self.had_effect else "not_run"
                    settled = events.StepSettled(step.key, attempt.id, outcome, "Checked the bank")
                    self.send(
                        OWNER, self.memory.load(records.Run, (step.run,)), partial(results.settle, settled=settled)
                    )

    @rule(index=any_index, grace=st.sampled_from([0, 30]), force=seldom, burst=bursts)
    def pause(self, index, grace, force, burst=()):
        run = self.run(index)
        order = pauses.PauseOrder("Stop", grace, force)
        self.send(OWNER, run, partial(pauses.pause_run, order=order), partial(self.note_pause, run, grace))
        self.work(burst)

    @rule(index=any_index)
    def take_over(self, index):
        run = self.run(index)
        self.send(OWNER, run, partial(ownership.take_over, reason="Mine"), partial(self.note_pause, run, 0))

    def note_pause(self, run, grace, _):
        tree = [other for other in self.memory.all(records.Run) if run.id in (other.id, *other.ancestors)]
        if self.memory.load(records.Run, (run.id,)).active:
            self.note_stop(run.id, lambda other: run.id in (other.id, *other.ancestors), grace)
        else:
            # An ended run has no pause to lift, so each busy run below it gets its own.
            for busy in (other for other in tree if other.active):
                self.note_stop(busy.id, lambda other, busy=busy: other.id == busy.id, grace)

    def note_stop(self, source, reaches, grace):
        grace_until = self.memory.now + timedelta(seconds=grace)
        earlier = self.stops.get(source)
        self.stops[source] = Stop(
            reaches, min(grace_until, earlier.grace_until) if earlier else grace_until, next(self.counter)
        )

    @precondition(lambda self: self.stops)
    @rule(index=any_index, burst=bursts)
    def resume(self, index, burst=()):
        source = list(self.stops)[index % len(self.stops)]
        if source == "agent":
            agent = self.memory.load(records.Agent, ("bot",))
            self.memory.execute(OWNER, partial(pauses.resume_agents, holder=agent, reason="Go on", seq=agent.seq))
            self.lift(source, None)
        else:
            run = self.memory.load(records.Run, (source,))
            self.send(OWNER, run, partial(pauses.resume_run, reason="Go on", seq=run.seq), partial(self.lift, source))
        self.work(burst)

    def lift(self, source, _):
        self.stops.pop(source, None)
        still = [run for run in self.memory.all(records.Run) if any(s.reaches(run) for s in self.stops.values())]
        self.seen_paused &= {run.id for run in still}

    @precondition(lambda self: not self.stops and len(self.granted) > 5)
    @rule()
    def pause_agent(self):
        agent = self.memory.load(records.Agent, ("bot",))
        self.memory.execute(OWNER, partial(pauses.pause_agents, holder=agent, order=pauses.PauseOrder("Stop", 0)))
        self.stops["agent"] = Stop(lambda run: True, self.memory.now, next(self.counter))

    @rule(index=any_index, burst=bursts)
    def abort(self, index, burst=()):
        run = self.run(index)
        self.send(OWNER, run, partial(lifecycle.abort, reason="Enough"), partial(self.end, run))
        self.work(burst)

    def end(self, run, _):
        self.aborted |= {other.id for other in self.memory.all(records.Run) if run.id in (other.id, *other.ancestors)}

    @rule(index=any_index)
    def edit(self, index):
        run = self.run(index)

        def void_unused_approvals(_):
            for step in self.memory.all(records.Step):
                unused = step.run == run.id and step.state == "ready"
                if unused and step.clearance and step.clearance.seq < self.run(index_now).edited_seq:
                    self.approved.pop((run.id, step.key), None)

        index_now = self.run_ids.index(run.id)
        edited = events.RunEdited("Rethink", instruction=f"Note {next(self.counter)}")
        self.send(OWNER, run, partial(edits.edit, edited=edited), void_unused_approvals)

    @rule(index=any_index, retry=st.booleans())
    def request_undo(self, index, retry):
        run = self.run(index)
        asked_at = next(self.counter)

        def note(_):
            # Sent again while its undos wait, it is still the request that was made back then.
            was_waiting = self.undo_waiting.get(run.id)
            at = asked_at if was_waiting else next(self.counter)
            for other in (other for other in self.memory.all(records.Run) if run.id in (other.id, *other.ancestors)):
                self.undo_requested[other.id] = max(self.undo_requested.get(other.id, 0), at)

        def command(ctx, current):
            self.undo_waiting[run.id] = current.undo_seq and current.undo_under_way and current.pauses_on_undo
            undo.request_undo(ctx, current, undo.UndoOrder("Put it back", retry, run.seq), lambda above: True)

        self.send(OWNER, run, command, note)

    @rule(policy=st.sampled_from(["usual", *POLICIES]), may_refund=st.sampled_from([True, True, False]))
    def set_policy(self, policy, may_refund):
        self.policy, self.may_refund = policy, may_refund
        bot = records.AgentSettings(
            owner="owner",
            tools=("lookup", "email", "debit", "credit", "reverse", *["refund"] * may_refund),
            escalation=records.EscalationTimes(after=100, expire=1000),
            dormancy=records.Budget(max_count=MOST_SLEEPS, max_total=1000, per=10**9),
            policy=Policy(default="allow", rules=POLICIES[policy]),
        )
        team = Configuration(people={"owner": records.PersonSettings(roles=("approver",))}, agents={"bot": bot})
        self.memory.execute(SYSTEM, partial(configure, configuration=team, reason="Test"))

    # Longer stories, which chance alone would seldom tell

    @rule(
        index=any_index,
        key=st.sampled_from(["refund", "refund, retry-safe"]),
        then=st.sampled_from([None, "edit", "strict"]),
    )
    def get_approval(self, index, key, then):
        self.ask(index, key)
        for _ in range(sum(len(run.pending) for run in self.memory.all(records.Run))):
            self.decide(0, "approve")
        if then == "strict":
            self.set_policy("strict", True)
            self.ask(index, key)
            self.set_policy("usual", True)
        if then == "edit":
            self.pause(index, 0, False)
            self.housekeeping(index, "heartbeat")
            self.edit(index)
            if self.stops:
                self.resume(len(self.stops) - 1)

    @rule(index=any_index, paused=st.booleans())
    def abort_and_undo(self, index, paused):
        self.abort(index)
        self.request_undo(index, False)
        if paused:
            self.pause(index, 0, False)

    def come_back_for_more(self):
        """Whatever the story was, every agent now tries everything again, and so does a new run."""
        for index in range(len(self.run_ids)):
            self.replay_the_task(index, "works")
        self.open_run(None, False, False)
        for key in ("email, once", "refund, once"):
            self.ask(len(self.run_ids) - 1, key)
        self.no_effect_happens_twice()

    # The network and the clock

    @precondition(lambda self: self.sent)
    @rule(back=st.integers(1, 8))
    def deliver_again(self, back):
        self.sent[-min(back, len(self.sent))]()

    @rule(seconds=st.sampled_from([1, 25, 70, 1100]), swept=st.booleans())
    def wait(self, seconds, swept):
        self.memory.now += timedelta(seconds=seconds)
        for run_id in self.run_ids if swept else ():
            self.memory.execute(SYSTEM, lambda ctx: None, run_id)

    # What must always hold

    @invariant()
    def no_effect_happens_twice(self):
        assert max(self.effects.values(), default=0) <= 1

    @invariant()
    def only_a_person_adds_to_the_budget(self):
        slept = [sleep for sleep in self.memory.all(records.Sleep) if sleep.entered_at]
        extensions = len(self.memory.all(records.Extension))
        assert len(slept) <= MOST_SLEEPS + extensions
        assert sum(sleep.seconds_charged for sleep in slept) <= 1000 + 500 * extensions

    @invariant()
    def paused_means_that_nothing_below_is_running(self):
        everything = self.memory.all(records.Run)
        for run in everything:
            if run.status == "paused":
                self.seen_paused.add(run.id)
                for below in (other for other in everything if run.id in (other.id, *other.ancestors)):
                    assert all(key.startswith("undo:") for key in below.leases)
                    assert not below.interruptions
                    assert below.ending or below.status == "paused"

    @invariant()
    def no_run_is_stuck_with_nobody_told(self):
        for run in self.memory.all(records.Run):
            a_person_must_resume = run.pauses and run.frozen_seq and not run.undoing
            awaits_another_run = (
                (run.awaited or (run.open_children and not run.ending) or (run.stopped and not run.frozen_seq))
                or run.undo_behind
                or run.undo_below
            )
            calls_for_help = any(
                not topic.startswith(("not_undone", "interrupted", "not_stopping")) for topic in run.escalations
            )
            assert not run.active or run.due_at or calls_for_help or a_person_must_resume or awaits_another_run
            assert all(f"unknown_outcome:{key}" in run.escalations for key in run.unknown)

    @invariant()
    def a_step_in_doubt_never_reads_as_not_run(self):
        for step in self.memory.all(records.Step):
            if any((step.run, step.key, attempt.id) in self.had_effect for attempt in step.attempts):
                assert step.state in ("done", "in_flight", "unknown")

    def teardown(self):
        if not self.run_ids:
            return
        self.come_back_for_more()
        for _ in range(4):
            self.wait(5000, swept=True)
        assert [run.id for run in self.memory.all(records.Run) if run.due_at] == [], "a deadline keeps coming back"
        self.no_run_is_stuck_with_nobody_told()
        self.the_journal_folds_to_the_same_state()

    def the_journal_folds_to_the_same_state(self):
        state = State()
        for entry in self.memory.journal:
            fold(state, replace(entry, data=jsontext.loads(jsontext.dumps(entry.data), events.TYPES[entry.type])))
        for kind, held in self.memory.records.items():
            for key, record in held.items():
                contact = {"last_contact_at": record.last_contact_at} if kind is records.Run else {}
                assert replace(state.get(kind, *key), **contact) == record


Portal.TestCase.settings = settings(
    max_examples=int(os.environ.get("AGENTPAUSE_TEST_EXAMPLES", 300)),
    stateful_step_count=25,
    derandomize=True,
    database=None,
    phases=[Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
TestAnyOrder = Portal.TestCase
