"""Markdown tables, and the parts of docs/performance.md that hold them."""

from __future__ import annotations

import os
import platform
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from .prepare import ROOT, Failure, output

PAGE = ROOT / "docs/performance.md"
CHART = ROOT / "docs/performance.svg"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Padded, so that it reads well on a terminal too."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def megabytes(size: float) -> str:
    return f"{size / 1e6:.1f} MB"


def conditions(profile: str) -> str:
    """The hardware and the versions."""
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"Measured on {time.strftime('%Y-%m-%d')}: {len(os.sched_getaffinity(0))} cores of "
        f"{model[1] if model else platform.machine()}, {memory:.0f} GiB, "
        f"Linux {platform.release().split('-')[0]}, Python {platform.python_version()}, "
        f"Rust {output('rustc', '--version').split()[1]}, {profile} profile."
    )


def write(sections: dict[str, str]) -> None:
    """Replaces what stands between each section's markers."""
    text = PAGE.read_text(encoding="utf-8")
    for name, content in sections.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        before, _, rest = text.partition(begin)
        _, found, after = rest.partition(end)
        if not found:
            raise Failure(f"{PAGE} lacks the markers {begin} and {end}")
        text = f"{before}{begin}\n\n{content}\n\n{end}{after}"
    PAGE.write_text(text, encoding="utf-8")
