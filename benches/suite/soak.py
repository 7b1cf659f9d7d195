"""Runs the soak of benches/rust, and reports on it."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from .page import conditions, megabytes, table
from .prepare import BENCHES, Failure, build, clean_python, progress


def run(count: int, seed: int, profile: str, folder: Path) -> tuple[str, list[str]]:
    """The figures, and each fault."""
    soak = build(BENCHES / "rust", "soak", profile)
    flags = [f"--scenarios={count}", f"--seed={seed}"]
    flags += [f"--python={clean_python()}", f"--folder={folder}"]
    progress(f"soaking hosts with {count} scenarios")
    done = subprocess.run([str(soak), *flags], stdout=subprocess.PIPE, check=False)
    if not done.stdout:
        raise Failure(f"the soak ended with status {done.returncode} and no report")
    report = json.loads(done.stdout)
    _, second, _, last = map(megabytes, report["resident_bytes_by_quarter"])
    heap_halfway, heap_last = report["idle_heap_bytes_by_half"]
    rows = [
        ("scenarios", f"{count:,}, {report['at_once']} at a time, in {report['seconds']:.0f} s"),
        ("kinds of scenario", f"{len(report['scenarios'])}, mixed with seed {seed}"),
        ("runs asked for", f"{report['runs']:,}"),
        ("sessions", f"{report['sessions']:,}"),
        ("wrong answers", str(report["wrong_answers"])),
        ("calls made", f"{report['calls']:,}"),
        ("audit rows", f"{report['audit_rows']:,}"),
        *((f"{kind} left", str(count)) for kind, count in report["left"].items()),
        ("idle heap, halfway", f"{heap_halfway:,} bytes"),
        ("idle heap, at the end", f"{heap_last:,} bytes"),
        ("memory, second quarter", second),
        ("memory, last quarter", last),
        ("verdict", "**failed**" if report["faults"] else "passed"),
    ]
    figures = table(("measure", "result"), rows)
    return f"{figures}\n\n{conditions(profile)}", report["faults"]
