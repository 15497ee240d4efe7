"""A figure with its peer, ratio and goal, and the table of them all."""

import dataclasses
import json
import statistics
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from support import Failure, Missing


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 or value == int(value) else f"{value:#.3g}"


@dataclass(frozen=True)
class Amount:
    value: float
    unit: str = ""
    # Whose it is, or of what.
    label: str = ""

    def __str__(self) -> str:
        space = " " if self.unit[:1].isalpha() and self.unit != "x" else ""
        number = f"{rounded(self.value)}{space}{self.unit}"
        return f"{number} ({self.label})" if self.label else number


@dataclass(frozen=True)
class Goal:
    least: float | None = None
    most: float | None = None

    def is_met_by(self, value: float) -> bool:
        return value <= self.most if self.least is None else value >= self.least

    def text(self, unit: str) -> str:
        sign, bound = ("≤", self.most) if self.least is None else ("≥", self.least)
        return f"{sign} {bound:g}{unit if len(unit) < 2 and unit != 's' else ' ' + unit}"


@dataclass(frozen=True)
class Row:
    figure: str
    kiln: Amount | None = None
    peer: Amount | None = None
    ratio: Amount | None = None
    # For the ratio, or else for Kiln's amount.
    goal: Goal | None = None
    # In place of a measurement: "skipped" or "FAILED", and why.
    mishap: str = ""

    @property
    def verdict(self) -> str:
        if self.goal is None:
            return self.mishap
        return "met" if self.goal.is_met_by((self.ratio or self.kiln).value) else "MISSED"

    def cells(self) -> list[str]:
        ratio = self.ratio and f"{Amount(self.ratio.value, self.ratio.unit)} {self.ratio.label}"
        goal = self.goal and self.goal.text((self.ratio or self.kiln).unit)
        cells = (self.figure, self.kiln, self.peer, ratio, goal, self.verdict)
        return [" ".join(str(cell or "").replace("|", r"\|").split()) for cell in cells]

    def json(self, part: str) -> str:
        fields = dataclasses.asdict(self)
        del fields["mishap"]
        return json.dumps({"part": part, **fields, "verdict": self.verdict})

    def __str__(self) -> str:
        return " | ".join(filter(None, self.cells()))


def speed_up(figure: str, ratio: float, least: float | None, *amounts: Amount) -> Row:
    goal = Goal(least=least) if least else None
    return Row(figure, *amounts, ratio=Amount(ratio, "x", "as fast"), goal=goal)


def faster(figure: str, ours: Amount, theirs: Amount, least: float | None = None) -> Row:
    """Of two times."""
    return speed_up(figure, theirs.value / ours.value, least, ours, theirs)


def mean_speed_up(figure: str, rows: list[Row], least: float) -> Row:
    mean = statistics.geometric_mean(row.ratio.value for row in rows)
    return speed_up(f"{figure}, geometric mean of {len(rows)}", mean, least)


def multiple(figure: str, ours: Amount, other: Amount, most: float | None = None) -> Row:
    """Of two costs."""
    ratio = Amount(ours.value / other.value, "x", "as much")
    return Row(figure, ours, other, ratio, Goal(most=most) if most else None)


def share(figure: str, part: Amount, whole: Amount, goal: Goal | None = None) -> Row:
    return Row(figure, part, whole, Amount(100 * part.value / whole.value, "%"), goal)


def attempt(figure: str, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows, of which the last says why if they stopped short."""
    try:
        yield from rows
    except Missing as missing:
        yield Row(figure, mishap=f"skipped: {missing}")
    except Exception as fault:
        if not isinstance(fault, Failure):
            traceback.print_exc()
        yield Row(figure, mishap=f"FAILED: {fault}"[:300])


def markdown(rows: Iterable[Row]) -> str:
    head = ["| Figure | Kiln | Peer | Ratio | Goal | Verdict |", "|---|--:|--:|--:|--:|---|"]
    return "\n".join([*head, *(f"| {' | '.join(row.cells())} |" for row in rows)])


def exit_status(rows: Iterable[Row]) -> int:
    return int(any(row.verdict.startswith(("MISSED", "FAILED")) for row in rows))
