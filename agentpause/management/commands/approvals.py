from agentpause.management.base import AgentsCommandGroup


class Command(AgentsCommandGroup):
    help = "Lists, follows and decides what agents ask for. It works on the database, and needs no server."
    package = "agentpause.management.approvals"
    subcommands = ("list", "show", "tail", "decide")
