"""Measures protoagent-tools beside its floors and its peers. docs/performance.md has the method."""

from __future__ import annotations

import argparse
import os
import sys
import tempfile
from pathlib import Path

from . import page, soak
from .prepare import Failure, progress


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--soak", type=int, nargs="?", const=2000, metavar="RUNS", help="soak a host instead")
    add("--seed", type=int, default=1, help="the soak's seed")
    add("--debug", action="store_true", help="use debug builds")
    add("--write", action="store_true", help="rewrite the figures in docs/performance.md")
    return parser.parse_args()


def main(arguments: argparse.Namespace, scratch: Path) -> list[str]:
    """Prints the figures, and gives the faults."""
    profile = "dev" if arguments.debug else "release"
    figures, faults = soak.run(arguments.soak, arguments.seed, profile, scratch)
    print(figures)
    if arguments.write:
        page.write({"soak": figures})
    return faults


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="bench-") as scratch:
        # A config of the user's would change what is measured.
        os.environ.pop("PROTOAGENT_TOOLS_CONFIG", None)
        try:
            faults = main(parse(), Path(scratch))
        except Failure as failure:
            faults = [str(failure)]
    for fault in faults:
        progress(f"error: {fault}")
    sys.exit(bool(faults))
