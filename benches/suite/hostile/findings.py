"""What the soak counts, and the faults that it finds."""

from __future__ import annotations

from collections import Counter
from enum import Enum

EXAMPLES_OF_A_FAULT = 12
EXAMPLE_CHARS = 400


class Fault(Enum):
    """Each value is a line of the report."""

    WRONG_ANSWER = "wrong answers to well-behaved runs"
    BOUND_MISSED = "hostile scripts that missed their bound"
    LATE_TIMEOUT = "late time-outs"
    UNANSWERED = "requests left unanswered"
    STRAY_OUTPUT = "lines from a host that answer no request"
    HOST_DIED = "hosts that died by themselves"
    HOST_STAYED = "hosts that didn't end when told to"
    HOST_BUSY = "hosts still at work when idle"
    TOO_FEW_RUNS = "soaks cut short"
    REPEATED_EFFECT = "effects that happened twice"
    UNSENT_EFFECT = "effects of calls that ended unsent"
    MISSING_ROW = "effects with no row"
    LATE_ROW = "effects with no row after the next host's first run"
    REPEATED_ROW = "calls with two rows"
    MISSING_EFFECT = "successful rows with no effect"
    WRONG_ROW = "rows that are incomplete or wrong"
    SPOILED_LINE = "spoiled or blank lines"
    REFUSED_ROWS = "runs with refused calls over their bound or uncounted"
    PENDING_LEFT = "records of calls in flight left"
    FOLDER_LEFT = "temporary folders left"
    PROCESS_LEFT = "processes left"


class Findings:
    def __init__(self) -> None:
        self.runs = 0
        """Those answered by a host that wasn't being ended."""
        self.runs_cut_off = 0
        self.kinds: Counter[str] = Counter()
        self.endings: Counter[str] = Counter()
        self.damage: Counter[str] = Counter()
        self.timeout_delays: list[float] = []
        self.timeouts_before_start = 0
        """Of hostile scripts that never began, and so tested nothing."""
        self.peak_resident_bytes = 0
        self.idle_resident_bytes = 0
        self.faults: dict[Fault, list[str]] = {fault: [] for fault in Fault}

    def add(self, fault: Fault, example: str) -> None:
        if len(example) > EXAMPLE_CHARS:
            half = EXAMPLE_CHARS // 2
            example = f"{example[:half]} ... {example[-half:]}"
        self.faults[fault].append(example)

    def report(self) -> dict[str, object]:
        examples = []
        for fault, found in self.faults.items():
            examples += [f"{fault.value}: {example}" for example in found[:EXAMPLES_OF_A_FAULT]]
        return {
            "runs": self.runs,
            "runs_cut_off": self.runs_cut_off,
            "kinds": dict(sorted(self.kinds.items())),
            "endings": dict(sorted(self.endings.items())),
            "damage": dict(sorted(self.damage.items())),
            "timeouts": len(self.timeout_delays),
            "timeouts_before_start": self.timeouts_before_start,
            "longest_timeout_delay_seconds": round(max([0.0, *self.timeout_delays]), 3),
            "peak_resident_bytes": self.peak_resident_bytes,
            "idle_resident_bytes": self.idle_resident_bytes,
            "fault_counts": {fault.value: len(found) for fault, found in self.faults.items()},
            "faults": examples,
        }
