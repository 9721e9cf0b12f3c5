"""Where a chart of stacked columns puts things. Widths are percentages, so that text keeps its size on a phone."""

from math import ceil
from typing import NamedTuple

from approvals.admin.overview.decisions import OUTCOMES, Period

_TOP, _BASELINE = 10, 160
_LABELS = 5
_WIDEST = 6.0


class Block(NamedTuple):
    outcome: str
    decisions: int
    y: float
    height: float


class Column(NamedTuple):
    label: str
    labelled: bool
    x: float
    middle: float
    blocks: list[Block]


class Chart(NamedTuple):
    columns: list[Column]
    width: float
    levels: list[tuple[int, float]]  # each grid line's value and y


def chart(periods: list[Period]) -> Chart:
    half = _round_up(ceil(max(period.total for period in periods) / 2))
    unit, slot = (_BASELINE - _TOP) / (2 * half), 100 / len(periods)
    width, every = min(slot * 0.7, _WIDEST), ceil(len(periods) / _LABELS)
    columns = []
    for position, period in enumerate(periods):
        blocks, below = [], 0
        for outcome, count in zip(OUTCOMES, period.counts, strict=True):
            below += count
            if count:
                blocks.append(Block(outcome, count, round(_BASELINE - below * unit, 2), round(count * unit, 2)))
        middle, labelled = slot * (position + 0.5), (len(periods) - 1 - position) % every == 0
        columns.append(Column(period.label, labelled, round(middle - width / 2, 2), round(middle, 2), blocks))
    return Chart(columns, round(width, 2), [(value, round(_BASELINE - value * unit)) for value in (0, half, 2 * half)])


def _round_up(value: int) -> int:
    """To a number that is easy to read off an axis."""
    step = 1 if value <= 10 else 5 if value <= 50 else 25
    return max(ceil(value / step) * step, 1)
