"""What a pause or a resume is for: a run with those below it, an agent, or every agent."""

from argparse import ArgumentParser

from agentpause.management import ids
from agentpause.management.arguments import add_json, non_blank


def add_target(parser: ArgumentParser) -> None:
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("run", metavar="RUN", nargs="?", type=non_blank, help=ids.HELP)
    target.add_argument("--agent", metavar="NAME", type=non_blank, help="this agent's runs, present and future")
    target.add_argument("--all", action="store_true", help="every agent")


def add_answer(parser: ArgumentParser) -> None:
    add_json(parser, "the run, or the pause of the agent or of all")


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="also cut open prohibited interruptions")
