"""The command line."""

import argparse
import sys

from agentpause_hook import Problem, events, portal

HOSTS = ("claude", "codex", "gemini")


def main() -> None:
    options = vars(_parser().parse_args())
    command = options.pop("command")
    if command == "run":
        events.run(**options)
    from agentpause_hook import install, login  # only now, since `run` has no time for them

    try:
        getattr(install if "install" in command else login, command)(**options)
    except (Problem, OSError) as problem:
        sys.exit(f"agentpause-hook: {problem}")
    except KeyboardInterrupt:
        sys.exit(130)


def _parser() -> argparse.ArgumentParser:
    about = "Put Claude Code, Codex and Gemini CLI under an agentpause portal."
    parser = argparse.ArgumentParser(prog="agentpause-hook", description=about)
    commands = parser.add_subparsers(dest="command", required=True)

    login = commands.add_parser("login", help="get a token of your own by signing in to the portal")
    login.add_argument("url", type=_url, metavar="PORTAL_URL")
    login.add_argument("--agent", required=True, metavar="NAME", help="the agent's name in the portal")
    commands.add_parser("logout", help="forget the token")
    commands.add_parser("status", help="check the token and the hooks")

    install = commands.add_parser("install", help="add the hooks to the hosts' settings")
    uninstall = commands.add_parser("uninstall", help="take them out again")
    for command in (install, uninstall):
        which = f"{', '.join(HOSTS)}. By default those that you have, or with --managed all"
        command.add_argument("names", nargs="*", type=_host, metavar="HOST", help=which)
        command.add_argument("--managed", action="store_true", help="for every user of this machine")
        command.add_argument("--root", metavar="DIRECTORY", help="with --managed, write under this in place of /")

    run = commands.add_parser("run", help="answer the event on standard input, which is what a host does")
    run.add_argument("host", choices=HOSTS)
    for command in (install, run):
        command.add_argument("--url", type=_url, help="use no portal but this one")
        held = "how long a held call waits for a person (50)"
        command.add_argument("--wait", type=_seconds, default=50, metavar="SECONDS", help=held)
    return parser


def _url(text: str) -> str:
    try:
        return portal.checked_url(text)
    except Problem as problem:
        raise argparse.ArgumentTypeError(str(problem)) from None


def _host(text: str) -> str:
    if text not in HOSTS:
        raise argparse.ArgumentTypeError(f"choose from {', '.join(HOSTS)}")
    return text


def _seconds(text: str) -> int:
    if not text.isdecimal() or int(text) > 600:
        raise argparse.ArgumentTypeError("give a whole number from 0 to 600")
    return int(text)
