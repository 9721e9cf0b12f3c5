"""What policy is told of a step besides its call."""

from datetime import datetime
from typing import Any

from approvals.domain.policy import Situation
from approvals.domain.reading import paths
from approvals.domain.reading.parts import Place
from approvals.domain.records import Person, Proposal, Run, Step
from approvals.domain.state import State


def of(state: State, step: Step, args: Any, now: datetime) -> Situation:
    """A subagent's run that names no person, project or home has those of the nearest run above it."""
    lineage = state.lineage(state.run(step.run))
    person = acts_for(step, lineage)
    project = next((run.declared.project for run in lineage if run.declared.project), None)
    home = next((run.declared.home for run in lineage if run.declared.home), None)
    return Situation(
        tool=step.tool or "",
        args=args or {},
        now=now,
        place=_place_of(step.proposal, project, home),
        context=lineage[0].context,
        person=person,
        groups=lambda: state.get(Person, person).groups if person else (),
    )


def acts_for(step: Step, lineage: list[Run]) -> str | None:
    return step.acts_for or next((run.acts_for for run in lineage if run.acts_for), None)


def _place_of(proposal: Proposal, project: str | None, home: str | None) -> Place:
    directory = proposal.directory or project
    return Place(
        directory=directory,
        project=paths.project_of(project or directory, home),
        home=home,
        links=tuple(proposal.links.items()),
        untracked=tuple(proposal.untracked.items()),
    )
