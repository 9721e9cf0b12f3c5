"""`python -m tests.compatibility.dump` makes the dump of the version in pyproject.toml. Never remake a released one."""

import gzip
import json
import os
import tempfile
import time
import tomllib
from pathlib import Path

import django
import time_machine

DUMPS = Path(__file__).parent / "dumps"
_DAYS_AGO = 3  # the history moves the clock on, and must end in the past


def main():
    version = tomllib.loads((DUMPS.parents[2] / "pyproject.toml").read_text())["project"]["version"]
    os.environ.pop("AGENTPAUSE_TEST_DATABASE_URL", None)
    os.environ.pop("AGENTPAUSE_TEST_PORTAL", None)
    os.environ.update(DJANGO_SETTINGS_MODULE="tests.support.settings", LOGNAME="operator")
    django.setup()
    from django.test.utils import setup_test_environment

    from agentpause import database
    from tests.compatibility import history
    from tests.support.operator import command

    setup_test_environment()  # email stays in memory
    database.migrate_if_needed()
    with time_machine.travel(time.time() - _DAYS_AGO * 86400) as traveller, tempfile.TemporaryDirectory() as scratch:
        facts = history.make(traveller.shift)
        export = command("audit", "export")
        history.leave_unsealed(facts)
        command("backup", backup := f"{scratch}/portal.backup", "--with-key")
        facts.update(key=command("audit", "key").strip(), made_at=round(time.time()))
        (folder := DUMPS / version).mkdir(parents=True, exist_ok=True)
        (folder / "portal.backup").write_bytes(Path(backup).read_bytes())
    (folder / "log.jsonl.gz").write_bytes(gzip.compress(export.encode(), mtime=0))
    (folder / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
    print(f"Wrote {folder}")


if __name__ == "__main__":
    main()
