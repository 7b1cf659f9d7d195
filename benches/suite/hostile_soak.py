"""Runs the soak of suite.hostile, and reports on it."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from .hostile.plan import HOSTILE
from .page import conditions, megabytes, table
from .prepare import BENCHES, ROOT, Failure, build, clean_python, progress


def run(count: int, seed: int, profile: str, folder: Path) -> tuple[str, list[str]]:
    """The figures, and each fault."""
    flags = [f"--command={build(ROOT, 'protoagent-tools', profile)}", f"--python={clean_python()}"]
    flags += [f"--runs={count}", f"--seed={seed}", f"--folder={folder}"]
    if profile == "dev":
        flags.append("--short")
    progress(f"soaking `serve` with {count} runs")
    command = [sys.executable, "-m", "suite.hostile", *flags]
    done = subprocess.run(command, cwd=BENCHES, stdout=subprocess.PIPE, check=False)
    if not done.stdout:
        raise Failure(f"the soak ended with status {done.returncode} and no report")
    report = json.loads(done.stdout)
    return f"{figures(report, seed)}\n\n{conditions(profile)}", report["faults"]


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())) or "0"


def figures(report: Any, seed: int) -> str:
    hostile = [report["kinds"].get(kind.name, 0) for kind in HOSTILE]
    delay = report["longest_timeout_delay_seconds"]
    rows = [
        ("runs answered", f"{report['runs']:,} in {report['seconds']:.0f} s, with seed {seed}"),
        ("runs cut off with their host", f"{report['runs_cut_off']:,}"),
        (
            "hostile scripts",
            f"{sum(hostile):,}: {len(hostile)} kinds, at least {min(hostile)} each",
        ),
        ("hosts ended", listed(report["endings"])),
        ("damage done", listed(report["damage"])),
        ("time-outs", f"{report['timeouts']:,}, at most {delay:.2f} s late"),
        ("effects", f"{report['effects']:,}"),
        ("their rows", listed(report["rows_with_effect"])),
        ("rows of server calls with no effect", listed(report["server_rows_without_effect"])),
        ("most refused rows in a run", megabytes(report["most_refused_bytes_a_run"])),
        ("peak resident memory of a host", megabytes(report["peak_resident_bytes"])),
        ("resident memory when idle", megabytes(report["idle_resident_bytes"])),
        *((fault, f"{count:,}") for fault, count in report["fault_counts"].items()),
        ("verdict", "**failed**" if report["faults"] else "passed"),
    ]
    return table(("measure", "result"), rows)
