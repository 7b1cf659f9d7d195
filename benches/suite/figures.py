"""Samples, and the rows and tables made of them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from .page import table

OURS = "protoagent-tools"


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} µs"
    return f"{seconds * 1e3:,.{1 if seconds < 0.1 else 0}f} ms"


@dataclass
class Series:
    """One sample a round."""

    name: str
    samples: list[float] = field(default_factory=list)
    failure: str = ""

    @property
    def typical(self) -> float:
        return median(self.samples)


@dataclass
class Row:
    """Our figure beside a floor's or a peer's."""

    measure: str
    ours: Series
    other: Series
    most: float | None = None
    unit: Callable[[float], str] = duration

    @property
    def ratio(self) -> float:
        return median(ours / other for ours, other in zip(self.ours.samples, self.other.samples))

    def cells(self) -> list[str]:
        ours, other = (
            "**failed**" if series.failure else self.unit(series.typical)
            for series in (self.ours, self.other)
        )
        is_known = not (self.ours.failure or self.other.failure)
        ratio = f"{self.ratio:.{3 if self.ratio < 0.1 else 2}f}" if is_known else ""
        cells = [self.measure, ours, self.other.name, other, ratio]
        if self.most is None:
            return cells
        verdict = "unknown" if not is_known else "yes" if self.ratio <= self.most else "**no**"
        return [*cells, f"{self.most:.3g}", verdict]


def tables(rows: list[Row]) -> dict[str, str]:
    header = ["measure", "ours", "beside", "theirs", "ratio"]
    targets = [row.cells() for row in rows if row.most is not None]
    others = [row.cells() for row in rows if row.most is None]
    return {"targets": table([*header, "at most", "met"], targets), "others": table(header, others)}


def failures(rows: list[Row]) -> list[str]:
    failed = (series for row in rows for series in (row.ours, row.other) if series.failure)
    return sorted({f"{series.name}: {series.failure}" for series in failed})
