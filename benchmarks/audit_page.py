"""What the audit log's page costs as the log grows: `python -m benchmarks.audit_page [--plans] HOME [HOME ...]`.

Fill each home first with `benchmarks.history`. The whole page is rendered, through Django's test client. Each home has
a process of its own, and they take turns, so that a busy machine slows them alike. `--plans` prints the first home's
query plans instead.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

ROUNDS = 9
CASES: dict[str, dict[str, str]] = {
    "no filter": {},
    "agent": {"agent": "refund-bot"},
    "person": {"person": "support-lead"},
    "the oldest run": {"run": "{run}"},
    "a topic": {"kind": "steps"},
    "a rare type": {"kind": "agent.configured"},
    "an old time range": {"from": "{start}", "to": "{end}"},
    "agent, person and topic": {"agent": "credit-bot", "person": "risk-lead", "kind": "approvals"},
    "agent and person that never meet": {"agent": "refund-bot", "person": "risk-lead"},
    "search, common": {"q": "arrived broken"},
    "search, no match": {"q": "no such words"},
    "search, no match, ten times as far": {"q": "no such words", "before": "{last}", "far": "1"},
}


def pages() -> Callable[[str], None]:
    import django

    django.setup()
    from django.test import Client

    from approvals.models import Person
    from audit.models import Entry

    client = Client(headers={"host": "localhost"})
    client.force_login(Person.objects.get(username="auditor"))
    in_order = Entry.objects.order_by("time", "id")
    early, later, last = in_order[20], in_order[1000], in_order.reverse()[0]
    known = {"run": early.stream, "start": early.time, "end": later.time, "last": last.id}

    def fetch(case: str) -> None:
        response = client.get("/admin/audit/", {name: text.format(**known) for name, text in CASES[case].items()})
        assert response.status_code == 200, case

    return fetch


def answer() -> None:
    fetch = pages()
    for case in sys.stdin:
        cpu, wall = time.process_time(), time.monotonic()
        fetch(case.strip())
        print(time.process_time() - cpu, time.monotonic() - wall, flush=True)


def plans() -> Iterator[str]:
    fetch = pages()
    from django.db import connection

    asked: list[tuple[str, Any]] = []

    def note(execute: Callable[..., Any], sql: str, values: Any, *more: Any) -> Any:
        if 'FROM "audit_entry"' in sql and "ORDER BY" in sql:
            asked.append((sql, values))
        return execute(sql, values, *more)

    for case in CASES:
        with connection.execute_wrapper(note):
            fetch(case)
        yield case
        with connection.cursor() as cursor:
            while asked:
                sql, values = asked.pop(0)
                cursor.execute(f"{connection.ops.explain_query_prefix()} {sql}", values)
                yield from (f"  {row[-1]}" for row in cursor.fetchall())


def compare(homes: list[str]) -> None:
    with ExitStack() as stack:
        command, pipe = [sys.executable, "-m", "benchmarks.audit_page", "--answer"], subprocess.PIPE
        children: list[Any] = [
            stack.enter_context(subprocess.Popen([*command, home], stdin=pipe, stdout=pipe, text=True))
            for home in homes
        ]

        def timed(child: Any, case: str) -> list[float]:
            print(case, file=child.stdin, flush=True)
            return [1000 * float(seconds) for seconds in child.stdout.readline().split()]

        print("Median ms of CPU / ms in all, for each home; then the last against the first")
        for case in CASES:
            _, *rounds = ([timed(child, case) for child in children] for _ in range(ROUNDS + 1))
            medians = [[*map(statistics.median, zip(*own, strict=True))] for own in zip(*rounds, strict=True)]
            ratios = (last / first for first, last in zip(medians[0], medians[-1], strict=True))
            figures = "".join(f"{cpu:8.0f} /{wall:5.0f}" for cpu, wall in medians)
            print(f"{case:40}{figures}    {' / '.join(f'{ratio:.2f}' for ratio in ratios)}", flush=True)


def main() -> None:
    flag, homes = sys.argv[1:2], [argument for argument in sys.argv[1:] if not argument.startswith("--")]
    if not homes:
        sys.exit(__doc__)
    os.environ |= {"AGENTPAUSE_HOME": homes[0], "DJANGO_SETTINGS_MODULE": "agentpause.settings"}
    if flag == ["--answer"]:
        answer()
    elif flag == ["--plans"]:
        print(*plans(), sep="\n")
    else:
        compare(homes)


if __name__ == "__main__":
    main()
