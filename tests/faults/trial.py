"""One trial: set everything up, work under faults, let the work finish, and collect the evidence."""

import json
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial

from tests.faults import work
from tests.faults.balancer import Balancer
from tests.faults.callers import Routines
from tests.faults.deployment import Deployment
from tests.faults.evidence import Evidence
from tests.faults.injection import Injector
from tests.faults.jobs import Jobs
from tests.faults.ledger import Ledger
from tests.faults.people.deciding import Deciding
from tests.faults.people.notes import Notes
from tests.faults.people.settling import Settling
from tests.faults.people.stopping import Stopping
from tests.support.postgresql import throwaway_server
from tests.support.receivers import http_receiver

# What bounds a trial: each wait ends once nothing has had an effect for this long.
_PATIENCE_SECONDS = 60
_START_SECONDS = 240
_TICK_SECONDS = 0.05
_CUE_SECONDS = 10


@contextmanager
def trial(directory, *, seed, effects, faults, postgresql_programs=None, say=lambda text: None):
    """Yields the evidence, while the database is still there to be verified. With no programs, that is SQLite."""
    with ExitStack() as stack:
        server = postgresql_programs and stack.enter_context(throwaway_server(postgresql_programs, durable=True))
        deployment = stack.enter_context(closing(Deployment(directory, server.url if server else "")))
        with ExitStack() as running:
            course = _Course(running, seed, effects, deployment, server)
            (directory / "export-before.jsonl").write_text(deployment.operator.command("audit", "export"))
            stalled = not course.work_under_faults(effects, faults, say)
            course.finish()
        deployment.stop_services()
        yield course.evidence(directory, stalled)


class _Course:
    def __init__(self, stack, seed, effects, deployment, server):
        self.deployment, self._told, self._requests_read = deployment, set(), 0
        self.receiver = stack.enter_context(http_receiver())
        self.receiver.socket.listen(128)  # the outbox sends 64 at once
        self.ledger = stack.enter_context(Ledger(deployment.kill_agent, deployment.freeze_agent, self._take_cue))
        self.balancer = stack.enter_context(Balancer([node.port for node in deployment.nodes]))
        self.routines = stack.enter_context(Routines(self.balancer.url))
        self.injector = Injector(seed, deployment, self.ledger, self.balancer, server)
        tokens = deployment.configure(self.receiver.destination)
        deployment.add_agents(self.balancer.url, self.ledger.port, tokens)
        self.jobs = Jobs(seed, effects, self.routines.caller(work.SHOP, tokens[work.SHOP]), self.balancer)
        self.notes = Notes()
        people = {name: self.routines.caller(name, tokens[name]) for name in work.PEOPLE}
        self.stopping = Stopping(seed, self.notes, people, self.jobs, self.ledger)
        self.deciding = Deciding(self.notes, people, self.jobs, self.stopping, deployment.apply, self._notified)
        settling = Settling(seed, self.notes, people, self.jobs, self.ledger, self.stopping)
        self.routines.repeat(partial(self.jobs.supply, self.deciding.make_grant, self.stopping.note_end), _TICK_SECONDS)
        self.routines.repeat(self.deciding.decide, 0.3)
        self.routines.repeat(settling.attend_to_escalations, 0.5)
        self.routines.repeat(self.stopping.pause_at_random, 0.2)
        self.routines.repeat(self.stopping.undo, 0.5)

    def work_under_faults(self, effects, faults, say):
        """Faults are paced by effects and not by the clock, so a slow machine has the same trial. False at a halt."""
        if not self._wait(self._until(partial(self._has_reached, 1)), _START_SECONDS):
            return False
        for number in range(1, faults + 1):
            due = self._until(partial(self._has_reached, effects * number // (faults + 1)))
            if not (self._wait(due) and self._wait(self.injector.inject())):
                return False
            if number % max(1, faults // 10) == 0:
                say(f"{self.ledger.effects} effects, {number} faults")
        return self._wait(self._until(partial(self._has_reached, effects)))

    def finish(self):
        self.jobs.wanted = False
        self._wait(self._until(lambda: not self.jobs.open and not self.stopping.to_undo))

    def evidence(self, directory, stalled):
        operator = self.deployment.operator
        checkpoints, export = directory / "checkpoints.txt", directory / "export.jsonl"
        checkpoints.write_text("\n".join([*self.injector.checkpoints, self.deployment.checkpoint()]))
        export.write_text(operator.run("audit", "export", check=True).stdout)
        return Evidence(
            jobs=self.jobs.by_run,
            calls=self.ledger.calls,
            turned_away=self.ledger.turned_away,
            notes=self.notes,
            acknowledgements=self.balancer.acknowledgements,
            first_asked=self.balancer.first_asked,
            notified=self._notified(),
            server_errors=self.balancer.server_errors,
            faults=self.injector.counts,
            stalled=stalled,
            key=operator.command("audit", "key").strip(),
            checkpoints=checkpoints,
            export=export,
            verify=partial(operator.run, "audit", "verify"),
        )

    def _take_cue(self, call):
        """People act while the tool is running, so that the agent's very next step meets what they did."""
        job, effect = self.jobs.planned[call.ref]
        cue, acted = None if call.is_undo or not job.run else effect["cue"], threading.Event()
        if cue == "revoke the grant":
            self.routines.start(lambda: (self.deciding.revoke_grant(job), acted.set()))
        elif cue and cue.startswith("pause"):
            self.routines.start(partial(self.stopping.pause_for_a_moment, cue.split()[-1], job.run, acted.set))
        else:
            return cue != "send no receipt"
        acted.wait(_CUE_SECONDS)
        return True

    def _has_reached(self, effects):
        return self.ledger.effects >= effects

    def _notified(self):
        for request in self.receiver.requests[self._requests_read :]:
            data = json.loads(request.body)["data"]
            self._told.add(data.get("escalation") or data["approval"])
            self._requests_read += 1
        return self._told

    def _until(self, condition):
        while not condition():
            yield

    def _wait(self, waiting, patience=_PATIENCE_SECONDS):
        """Keep everything running while the generator yields. False if patience ran out first."""
        effects, since = None, None
        self.deployment.keep_running()
        for _ in waiting:
            time.sleep(_TICK_SECONDS)
            self.routines.check()
            self.deployment.keep_running()
            if effects != self.ledger.effects:
                effects, since = self.ledger.effects, time.monotonic()
            elif time.monotonic() > since + patience:
                return False
        return True
