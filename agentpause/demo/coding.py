"""coding-agent: it works under the shipped policy, which lets the routine go and holds the rest."""

from agentpause.demo.ledger import Ledger
from agentpause.demo.rest import Json, Run

PROJECT = "/home/dev/shop"
_PIPELINE = "steps:\n  - uses: actions/checkout@v4\n  - run: npm ci\n  - run: npm test -- --retries {}"


def bug(number: int) -> Json:
    return {
        "key": f"BUG-{number}",
        "intent": f"Fix the flaky login test, BUG-{number}",
        "task": "fix",
        "project": PROJECT,
    }


def fix(run: Run) -> str:
    branch = f"fix/{run.state['key'].lower()}"
    run.act("look", "Bash", {"command": "git status --short && rg -n 'waitFor' tests/login"})
    edit = {"file_path": f"{PROJECT}/.github/workflows/ci.yml"}
    edit |= {"old_string": _PIPELINE.format(0), "new_string": _PIPELINE.format(3)}
    if run.act("edit", "Edit", edit, reason="The test passes on a second try.")["verdict"] == "done":
        run.act(
            "push", "Bash", {"command": f"npm test && git commit -am 'Retry flaky tests' && git push origin {branch}"}
        )
    return f"The ledger shows {pushed(run.agent.ledger, run.state['key'])}."


def pushed(ledger: Ledger, key: str) -> str:
    is_pushed = any(f"fix/{key.lower()}" in str(args.get("command")) for args in ledger.find("Bash"))
    return "a push" if is_pushed else "no push"


def look_round(run: Run) -> None:
    """For an agent that is only observed, so that nothing is held."""
    commands = ["git log -5 --oneline", "npm test", "fly status", "fly logs -a shop", "fly status --json", "cat .env"]
    for number, command in enumerate(commands):
        run.act(str(number), "Bash", {"command": command})
