"""What is left when a trial is over. All but `export` and `verify` was kept outside the portal."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tests.faults.people.notes import Notes


@dataclass(frozen=True)
class Evidence:
    jobs: dict  # by root run
    calls: list
    turned_away: set  # the refs of calls that the ledger refused
    notes: Notes
    acknowledgements: list
    first_asked: dict
    notified: set  # the approvals and escalations of which a notification arrived
    server_errors: list
    faults: Counter
    stalled: bool
    key: str
    checkpoints: Path
    export: Path
    verify: Callable  # runs `agentpause audit verify` with these arguments

    @cached_property
    def planned(self):
        """Each ref's effect, with the `run` of its job."""
        return {effect["ref"]: {**effect, "run": run} for run, job in self.jobs.items() for effect in job.effects}

    @cached_property
    def votes(self):
        by_ref = defaultdict(list)
        for vote in self.notes.votes:
            by_ref[vote.ref].append(vote)
        return dict(by_ref)

    @cached_property
    def grants(self):
        """Each attempt's last go."""
        return {kept.request["attempt"]: kept for kept in self.acknowledgements if kept.answer.get("verdict") == "go"}

    @cached_property
    def runs(self):
        """Each run's parent, as its agent gave it."""
        return {kept.subject: kept.request.get("parent") for kept in self.acknowledgements if kept.route == "runs"}

    def root_of(self, run):
        return self.runs.get(run) or run

    @cached_property
    def streams(self):
        """Each stream's entries, as pairs of type and data, read from the export with no code of the portal's."""
        streams = defaultdict(list)
        with self.export.open() as lines:
            for line in map(json.loads, lines):
                if "entry" in line:
                    entry, payload = json.loads(line["entry"]), json.loads(line["payload"])
                    streams[entry["stream"].partition(":")[2]].append((entry["type"], payload["data"]))
        return dict(streams)

    def entries(self, name, *types):
        return [data for kind, data in self.streams.get(name, ()) if kind in types]

    @cached_property
    def unfinished(self):
        return [run for run in self.runs if not self.entries(run, "run.finished", "run.aborted")]
