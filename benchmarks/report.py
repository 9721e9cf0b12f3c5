"""The findings as Markdown, for docs/reference/benchmarks.md."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from benchmarks.findings import Finding, Sample

_PROCESSES = {"client": "Client", "web": "Web", "worker": "Worker", "postgresql": "PostgreSQL"}


def markdown(about: Mapping[str, str], findings: Mapping[str, Sequence[Finding]]) -> str:
    parts = ["\n".join(f"- {name}: {text}" for name, text in about.items())]
    for database, found in findings.items():
        parts += [f"### {database}", *_results(found), *_costs(found), *_notes(found)]
    return "\n\n".join(parts)


def _results(findings: Sequence[Finding]) -> Iterator[str]:
    alike: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        alike[tuple(finding.series)].append(finding)
    for columns, group in alike.items():
        rows = ([each.measure, *map(_spread, each.series.values()), *_verdict(each)] for each in group)
        yield _table(["Measure", *columns, "Ratio", "Target", "Result"], rows)


def _verdict(finding: Finding) -> tuple[str, str, str]:
    target, figure = finding.target, finding.figure
    ratio = f"{figure:.2f}x" if target.over and figure is not None else ""
    over = f"x {'the better peer' if len(target.over) > 1 else target.over[0]}" if target.over else ""
    result = {True: "met", False: "**missed**", None: "not compared"}[finding.met]
    return ratio, f"{target.series}: {target.relation} {target.bound:g}{over}", result


def _costs(findings: Sequence[Finding]) -> Iterator[str]:
    rows = []
    for finding in findings:
        for name, samples in finding.series.items():
            if used := _medians([sample.cpu for sample in samples]):
                cells = (_number(used[process]) if process in used else "" for process in _PROCESSES)
                rows.append([finding.measure, name, *cells, _number(sum(used.values()))])
    if rows:
        yield _table(["CPU for each operation, ms", "Of", *_PROCESSES.values(), "In all"], rows)


def _notes(findings: Sequence[Finding]) -> Iterator[str]:
    rows = [
        [finding.measure, name, "; ".join(f"{what}: {_number(value)}" for what, value in noted.items())]
        for finding in findings
        for name, samples in finding.series.items()
        if (noted := _medians([sample.notes for sample in samples]))
    ]
    if rows:
        yield _table(["Measure", "Of", "Also"], rows)


def _medians(figures: Sequence[Mapping[str, float]]) -> dict[str, float]:
    return {name: statistics.median_high(each[name] for each in figures) for name in figures[0]} if figures else {}


def _spread(samples: Sequence[Sample]) -> str:
    if not (values := [sample.value for sample in samples]):
        return ""
    middle = _number(statistics.median(values))
    return middle if min(values) == max(values) else f"{middle} ({_number(min(values))} to {_number(max(values))})"


def _number(value: float) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,.{0 if value >= 100 or value == int(value) else 1 if value >= 10 else 2}f}"


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (heads, *rows)]
    return "\n".join([lines[0], "|---" * len(heads) + "|", *lines[1:]])
