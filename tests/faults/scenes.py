"""The jobs that a seed stands for. Each is routine work around one scene, which tempts the portal to break a promise.

An effect's `ref` names what is to happen at most once in the world, whichever run asks for it. Its `decision` is what
people say if they are asked, and its `cue` is something more that they, or the receiver, do when they meet it.
"""

from dataclasses import dataclass, field
from itertools import count
from random import Random

from tests.faults import work

_SLEEP = {"do": "sleep"}


@dataclass
class Job:
    number: int
    actions: list = field(default_factory=list)
    grant: dict | None = None  # the bounds of a standing grant that its owner makes before it starts
    is_undone: bool = False  # by its owner, once it has ended
    run: str | None = None

    @property
    def effects(self):
        return list(_effects_of(self.actions, work.SHOP))


def _effects_of(actions, agent):
    for action in actions:
        if "actions" in action:
            yield from _effects_of(action["actions"], work.HELPER)
        elif "ref" in action:
            yield {**action, "agent": agent}


def errand(*actions):
    return {"do": "delegate", "actions": list(actions)}


def decisions(job, effect):
    return [effect("email", 300, decision=verb) for verb in ("approve", "steer", "deny")]


def quorums(job, effect):
    return [effect("charge", 800, decision=verb) for verb in ("approve", "deny")]


def grant_used_up(job, effect):
    job.grant = {"up_to": 200, "max_uses": 2, "seconds": 600}
    return [effect("refund", amount) for amount in (400, 150, 150, 150)]


def grant_revoked(job, effect):
    job.grant = {"up_to": 200, "max_uses": 9, "seconds": 600}
    return [effect("refund", 150, cue="revoke the grant"), effect("refund", 150)]


def grant_expired(job, effect):
    job.grant = {"up_to": 200, "max_uses": 9, "seconds": 1}
    return [_SLEEP, effect("refund", 150)]


def overreaching_errand(job, effect):
    return [errand(effect("email", 300), effect("charge", 600, decision="approve"), effect(work.HELPERS_OWN_TOOL, 1))]


def policy_tightened(job, effect):
    return [effect("wire", 300, decision="approve", cue="embargo it once approved"), effect("email", 5000)]


def silent_receivers(job, effect):
    return [effect(tool, 10, cue="send no receipt") for tool in ("email", "charge")]


def undone(job, effect):
    job.is_undone = True
    return [errand(effect("email", 10), effect("charge", 10))]


def aborted_and_undone(job, effect):
    job.is_undone = True
    return [errand(effect("email", 10), effect("email", 300, decision="approve", cue="abort the job"))]


def paused_in_a_transfer(job, effect):
    return [effect("debit", 50, cue="pause the run"), effect("credit", 50), effect("email", 10)]


def paused_before_an_errand(job, effect):
    return [effect("email", 10, cue="pause the run"), errand(effect("email", 10))]


def paused_in_an_errand(cue):
    return lambda job, effect: [errand(effect("email", 10, cue=cue), effect("email", 10))]


SCENES = [
    decisions,
    quorums,
    grant_used_up,
    grant_revoked,
    grant_expired,
    overreaching_errand,
    policy_tightened,
    silent_receivers,
    undone,
    aborted_and_undone,
    paused_in_a_transfer,
    paused_before_an_errand,
    *map(paused_in_an_errand, ("pause the run", "pause the agent", "pause everything")),
]


def routine_effects(effects):
    """For each job of a trial of this size. A long one meets each scene often enough with longer jobs."""
    return min(max(effects // 1000, 12), 60)


def job(seed, number, routine):
    """Scenes are dealt from a shuffled deck, so that a short trial meets each."""
    made, random, indexes = Job(number), Random(f"{seed} job {number}"), count()

    def effect(tool, amount, *, ref=None, account=number, decision=None, cue=None):
        ref = ref or f"{number}.{next(indexes)}"
        verbs = ["approve", "deny", "steer"][: 3 if work.ASK_OVER < amount <= work.FINANCE_OVER else 2]
        decision = decision or Random(f"{seed} decision {ref}").choices(verbs, [6, 2, 2][: len(verbs)])[0]
        return {"do": tool, "ref": ref, "amount": amount, "account": account, "decision": decision, "cue": cue}

    deck, place = divmod(number, len(SCENES))
    scene = Random(f"{seed} deck {deck}").sample(SCENES, len(SCENES))[place](made, effect)
    parts = [[effect(random.choice(["charge", "email"]), _amount(random))] for _ in range(routine)]
    # Three jobs at a time race for one bonus, and for coupons of which only two fit under the total.
    rivals = number // 3
    coupon = effect("coupon", 40, account=rivals)
    in_an_errand = number % 3 == 0 and not any("actions" in action for action in scene)
    parts.append([errand(coupon) if in_an_errand else coupon])
    if not made.is_undone:
        parts.append([effect("bonus", 20, ref=f"bonus.{rivals}", account=rivals)])
    if random.random() < 0.3:
        parts.append([effect(tool, 50) for tool in work.TRANSFER["tools"]])
    random.shuffle(parts)
    parts.insert(random.randint(2, len(parts)), scene)
    made.actions = [action for part in parts for action in part]
    return made


def _amount(random):
    ranges = [(1, work.ASK_OVER), (work.ASK_OVER + 1, work.DENY_OVER), (work.DENY_OVER + 1, 9000)]
    return random.randint(*random.choices(ranges, [97, 2, 1])[0])
