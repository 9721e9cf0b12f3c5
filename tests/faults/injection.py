"""The faults, dealt from a shuffled deck so that a short run meets every kind."""

import signal
import time
from collections import Counter
from random import Random

_AT_THE_LEDGER = {
    "agent killed after go, before the effect": "kill before the effect",
    "agent killed after the effect, before its report": "kill after the effect",
    "agent frozen past its lease": "freeze after the effect",
    "ledger's receipt lost": "lose the receipt",
}
_DROPS = {
    f"answer dropped after commit: {route}": route for route in ("steps", "results", "memos", "decision", "claim")
}
_KILLS = {"agent killed": "agents", "web node killed": "nodes", "worker killed": "workers"}
_RESTARTS = {f"PostgreSQL restarted: {mode}": mode for mode in ("fast", "immediate")}
_MORE_OFTEN = [*list(_AT_THE_LEDGER)[:2], *_KILLS, "web node killed"]


class Injector:
    def __init__(self, seed, deployment, ledger, balancer, postgresql, without=()):
        self._without = without
        self.counts = Counter()
        self.checkpoints = []
        self._random = Random(f"{seed} faults")
        self._deployment, self._ledger, self._balancer, self._postgresql = deployment, ledger, balancer, postgresql
        self._deck = []

    def inject(self):
        """Yields until the next fault has happened."""
        if not self._deck:
            self._deck = [*_AT_THE_LEDGER, *_DROPS, *_KILLS, *_MORE_OFTEN, *(_RESTARTS if self._postgresql else ())]
            self._deck = [kind for kind in self._deck if kind not in self._without]
            self._random.shuffle(self._deck)
        kind = self._deck.pop()
        if kind in _KILLS:
            victim = self._random.choice(getattr(self._deployment, _KILLS[kind]))
            while not victim.is_at_work():
                yield
            if kind == "worker killed":
                self.checkpoints.append(self._deployment.checkpoint())
            victim.send(signal.SIGKILL)
        elif kind in _RESTARTS:
            self.checkpoints.append(self._deployment.checkpoint())
            self._postgresql.stop(_RESTARTS[kind])
            time.sleep(self._random.uniform(0, 1))
            self._postgresql.start()
        else:
            trap = self._balancer.trap if kind in _DROPS else self._ledger.trap
            trap.set_for = (_DROPS | _AT_THE_LEDGER)[kind]
            while trap.set_for:
                yield
        self.counts[kind] += 1
