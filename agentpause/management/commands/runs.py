from agentpause.management.base import AgentsCommandGroup


class Command(AgentsCommandGroup):
    help = "Lists, follows, pauses, resumes and aborts runs. It works on the database, and needs no server."
    package = "agentpause.management.runs"
    subcommands = ("list", "show", "tail", "pause", "resume", "abort")
