"""`python -m tests.compatibility.surface` records what is new in the public surface, and refuses what would break."""

import os
import sys
from pathlib import Path

import django

RECORD = Path(__file__).with_name("surface.txt")
_HEADING = "# What later releases must keep. See docs/reference/compatibility.md.\n"
_DEMANDED = " (required)"


def recorded():
    return {line for line in RECORD.read_text().splitlines() if not line.startswith("#")}


def current():
    """It needs a database."""
    from tests.compatibility import client_surface, output_surface, server_surface

    return {*server_surface.lines(), *output_surface.lines(), *client_surface.lines()}


def breaks(before, now):
    """What would fail a program written against `before`. A line is `OWNER: FACT`."""
    owners = {line.partition(": ")[0] for line in before}
    gone = [line for line in before - now if not line.endswith(_DEMANDED)]
    demanded = [line for line in now - before if line.endswith(_DEMANDED) and line.partition(": ")[0] in owners]
    return sorted([*(f"Removed or changed: {line}" for line in gone), *(f"Newly needed: {line}" for line in demanded)])


def fact(owner, text, required=False):
    return f"{owner}: {text}{_DEMANDED if required else ''}"


def main():
    os.environ.pop("AGENTPAUSE_TEST_DATABASE_URL", None)
    os.environ.pop("AGENTPAUSE_TEST_PORTAL", None)
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.support.settings"
    django.setup()
    from agentpause import database

    database.migrate_if_needed()
    before, now = recorded(), current()
    if broken := breaks(before, now):
        sys.exit("\n".join([*broken, f"Keep them working. What was never released may be deleted from {RECORD.name}."]))
    RECORD.write_text(_HEADING + "".join(f"{line}\n" for line in sorted(now)))
    print("\n".join(f"Added {line}" for line in sorted(now - before)) or "Nothing is new.")


if __name__ == "__main__":
    main()
