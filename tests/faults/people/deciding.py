"""Voting on requests, in person and by standing grant."""

import time
from datetime import UTC, datetime, timedelta

from tests.faults import work
from tests.faults.people.notes import Grant, Vote, act


class Deciding:
    def __init__(self, notes, people, jobs, stopping, configure, notified):
        self._notes, self._people, self._jobs, self._stopping = notes, people, jobs, stopping
        self._configure, self._notified = configure, notified
        self._owner = people[work.OWNER]
        self._embargoed_up_to = -1

    def decide(self):
        for approval in self._owner.get("/approvals", status="pending")["results"]:
            job, effect = self._jobs.planned[approval["args"]["ref"]]
            if effect["cue"] and not job.run:
                continue
            if job.number % 5 == 0 and not effect["cue"] and approval["token"] not in self._notified():
                continue  # nobody is watching this job, so a notification that is lost leaves it stuck
            if effect["cue"] == "embargo it once approved":
                with self._stopping.paused("run", job.run):
                    self._vote_on(approval, effect)
                    self._embargo(effect)
                continue
            if effect["cue"] == "abort the job":
                self._stopping.abort(job.run)
            self._vote_on(approval, effect)

    def make_grant(self, job):
        if not job.grant:
            return
        up_to, max_uses, seconds = (job.grant[bound] for bound in ("up_to", "max_uses", "seconds"))
        terms = {
            "key": f"job-{job.number}",
            "agent": work.SHOP,
            "tool": "refund",
            "when": f"args.account == {job.number} && args.amount <= {up_to}",
            "max_uses": max_uses,
            "expires_at": (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(),
        }
        until = time.monotonic() + seconds
        if made := act(self._owner, "/grants", 422, **terms):  # an outage may have outlasted it
            self._notes.grants[job.number] = Grant(made["id"], up_to, max_uses, until)
            self._notes.counts["standing grant"] += 1

    def revoke_grant(self, job):
        if (grant := self._notes.grants.get(job.number)) and act(self._owner, f"/grants/{grant.id}/revoke"):
            grant.until = min(grant.until, time.monotonic())
            self._notes.counts["revoke"] += 1

    def _vote_on(self, approval, effect):
        """The last voter has the last word. Those before must not be enough, however keen they are."""
        lead, deputy = work.FINANCE
        *keen, last = [work.OWNER, lead, lead, deputy] if effect["amount"] > work.FINANCE_OVER else [work.OWNER]
        for person in [work.OUTSIDER, work.ADMINISTRATOR, *keen] if keen else ():
            self._vote(person, approval, "approve")
        self._vote(last, approval, effect["decision"])

    def _vote(self, person, approval, verb):
        args = approval["args"]
        allowed = {"approve": args, "steer": {**args, "amount": args["amount"] // 2}, "deny": None}[verb]
        vote = Vote(person, args["ref"], allowed, time.monotonic())
        more = {"args": allowed} if verb == "steer" else {}
        refusals = (403, 404, 422)  # no vote, no sight, or embargoed meanwhile
        if act(self._people[person], f"/approvals/{approval['token']}/decision", *refusals, decision=verb, **more):
            self._notes.votes.append(vote)
            self._notes.counts[verb] += 1

    def _embargo(self, effect):
        self._embargoed_up_to = max(self._embargoed_up_to, effect["account"])
        self._configure({"agents": [work.shop(no_wires_up_to_account=self._embargoed_up_to)]})
        self._notes.votes.append(Vote(work.ADMINISTRATOR, effect["ref"], None, time.monotonic()))
        self._notes.counts["tighten the policy"] += 1
