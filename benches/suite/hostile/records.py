"""Matches the servers' ledger of effects with the hosts' audit rows, as both files grow."""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from .findings import Fault, Findings
from .folder import SERVERS, Folder
from .scale import MIB

UNSENT = "unsent"
"""In the id of a call that must never take effect."""
FIELDS = {
    *("ts", "duration_ms", "session_id", "run_id", "call_number"),
    *("tool", "via", "args", "result_summary", "success"),
}
TOOLS_WITH_EFFECTS = tuple(f"ptc:{server}_" for server in SERVERS)
REFUSED_BYTES_A_RUN = MIB + MIB // 8
"""The bound is about 1 MiB: the row that passes it may still be written."""


class GrowingFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0
        self.unfinished_line = b""

    def new_lines(self) -> list[bytes]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            added = file.read()
        self.offset += len(added)
        *lines, self.unfinished_line = (self.unfinished_line + added).split(b"\n")
        return lines


def outcome_of(row: Any) -> str:
    if row.get("success"):
        return "successful"
    if row.get("outcome") == "unknown":
        return "unknown"
    if row.get("kind") in ("arguments", "blocked"):
        return "refused"
    return "failed" if row.get("kind") else "cut off"


class Records:
    def __init__(self, folder: Folder, findings: Findings) -> None:
        self.findings = findings
        self.ledger = GrowingFile(folder.ledger)
        self.audit = GrowingFile(folder.audit)
        self.effects: set[str] = set()
        self.answered_effects: set[str] = set()
        """Those whose answer a script has printed."""
        self.outcomes: dict[str, str] = {}
        """By effect, what its row says."""
        self.late_effects: set[str] = set()
        self.calls: set[tuple[str, int]] = set()
        self.rows: Counter[str] = Counter()
        self.torn_lines: set[bytes] = set()
        self.refused_bytes: Counter[str] = Counter()
        self.floods: dict[str, int] = {}
        """By mark, how many calls a flood had refused."""
        self.flood_runs: dict[str, str] = {}
        self.flood_rows: Counter[str] = Counter()
        self.rows_after_flood: defaultdict[str, list[Any]] = defaultdict(list)

    def read_ledger(self) -> None:
        for line in self.ledger.new_lines():
            effect = line.decode()
            if effect in self.effects:
                self.findings.add(Fault.REPEATED_EFFECT, effect)
            if UNSENT in effect:
                self.findings.add(Fault.UNSENT_EFFECT, effect)
            self.effects.add(effect)

    def read_audit(self) -> None:
        for line in self.audit.new_lines():
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            if isinstance(row, dict):
                self.add_row(row, len(line))
            elif line not in self.torn_lines:
                self.findings.add(Fault.SPOILED_LINE, repr(line))

    def add_row(self, row: Any, size: int) -> None:
        run, outcome = row.get("run_id"), outcome_of(row)
        self.rows[outcome] += 1
        if missing := FIELDS - row.keys():
            self.findings.add(Fault.WRONG_ROW, f"a row of {row.get('tool')} lacks {missing}")
        if outcome == "refused":
            self.refused_bytes[run] += size
        arguments = row["args"] if isinstance(row.get("args"), dict) else {}
        if "flood" in arguments:
            self.flood_runs[arguments["flood"]] = run
            self.flood_rows[run] += 1
        elif run in self.flood_rows:
            self.rows_after_flood[run].append([row.get("args"), row.get("result_summary")])

        is_repeated = False
        if "call_number" in row:
            is_repeated = (run, row["call_number"]) in self.calls
            self.calls.add((run, row["call_number"]))
        if "id" in arguments and row.get("tool", "").startswith(TOOLS_WITH_EFFECTS):
            is_repeated |= arguments["id"] in self.outcomes
            self.outcomes[arguments["id"]] = outcome
        if is_repeated:
            self.findings.add(Fault.REPEATED_ROW, json.dumps(row))

    def allow_torn_row(self) -> None:
        """Takes the file's unfinished last line as torn, which SIGKILL may rightly leave."""
        self.read_audit()
        if self.audit.unfinished_line:
            self.torn_lines.add(self.audit.unfinished_line)

    def tear_row(self) -> None:
        with self.audit.path.open("ab") as file:
            file.write(b'{"ts":"2026-01-01T00:00:00.000Z","session_id":"%d' % self.audit.offset)
        self.allow_torn_row()

    def check_recovery(self, prefix_of_living_host: str) -> None:
        """Every effect of an earlier host must have its row by now."""
        self.read_ledger()
        self.read_audit()
        for effect in sorted(self.effects - self.outcomes.keys() - self.late_effects):
            if not effect.startswith(prefix_of_living_host):
                self.late_effects.add(effect)
                self.findings.add(Fault.LATE_ROW, effect)

    def check_at_end(self) -> None:
        self.read_ledger()
        self.read_audit()
        if self.audit.unfinished_line:
            self.findings.add(Fault.SPOILED_LINE, repr(self.audit.unfinished_line))
        for effect in sorted(self.effects - self.outcomes.keys()):
            self.findings.add(Fault.MISSING_ROW, effect)
        for effect, outcome in self.outcomes.items():
            if outcome == "successful" and effect not in self.effects:
                self.findings.add(Fault.MISSING_EFFECT, effect)
            if outcome != "successful" and effect in self.answered_effects:
                self.findings.add(Fault.WRONG_ROW, f"{effect} was answered, but is {outcome}")
            if outcome == "refused" and effect in self.effects:
                self.findings.add(Fault.WRONG_ROW, f"{effect} took effect, but is refused")
        self.check_refused_rows()

    def check_refused_rows(self) -> None:
        for run, size in self.refused_bytes.items():
            if size > REFUSED_BYTES_A_RUN:
                self.findings.add(Fault.REFUSED_ROWS, f"run {run} has {size} bytes of them")
        for mark, calls in self.floods.items():
            run = self.flood_runs.get(mark, "")
            rest = calls - self.flood_rows[run]
            if rest and not re.search(rf"\b{rest}\b", json.dumps(self.rows_after_flood[run])):
                self.findings.add(Fault.REFUSED_ROWS, f"no row counts the last {rest} of {mark}")

    def report(self) -> dict[str, object]:
        with_effect: Counter[str] = Counter()
        without_effect: Counter[str] = Counter()
        for effect, outcome in self.outcomes.items():
            counts = with_effect if effect in self.effects else without_effect
            counts[outcome] += 1
        return {
            "effects": len(self.effects),
            "rows": dict(self.rows),
            "rows_with_effect": dict(with_effect),
            "server_rows_without_effect": dict(without_effect),
            "most_refused_bytes_a_run": max([0, *self.refused_bytes.values()]),
        }
