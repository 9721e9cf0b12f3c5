"""What is left when a trial is over. All but `export` and `verify` was kept outside the portal."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path


@dataclass(frozen=True)
class Evidence:
    jobs: dict  # each root run's actions
    calls: list
    decisions: list
    pauses: list
    acknowledgements: list
    notified: set  # the approvals and escalations of which a notification arrived
    server_errors: list
    faults: Counter
    acts: Counter
    stalled: bool
    key: str
    checkpoints: Path
    export: Path
    verify: Callable  # runs `agentpause audit verify` with these arguments

    @cached_property
    def streams(self):
        """Each run's entries, as pairs of type and data, read from the export with no code of the portal's."""
        streams = defaultdict(list)
        for line in map(json.loads, self.export.read_text().splitlines()[:-1]):
            entry = json.loads(line["entry"])
            kind, _, run = entry["stream"].partition(":")
            if kind == "run":
                streams[run].append((entry["type"], json.loads(line["payload"])["data"]))
        return dict(streams)

    def entries(self, run, *types):
        return [data for kind, data in self.streams.get(run, ()) if kind in types]

    def root_of(self, run):
        return next((above for opened in self.entries(run, "run.opened") for above in opened["ancestors"]), run)

    @property
    def unfinished(self):
        return [run for run in self.streams if not self.entries(run, "run.finished")]
