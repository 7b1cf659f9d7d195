"""Soaks `serve` with hostile scripts among well-behaved ones, and ends hosts at random moments.

It prints a JSON report, and exits 1 if that lists a fault. docs/performance.md has the method.
"""

from __future__ import annotations

import argparse
import asyncio
import json
import signal
import sys
from pathlib import Path

from .folder import Folder
from .plan import RARE, make_plan
from .scale import FULL, SHORT
from .soak import Soak

MIN_RUNS = 100


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m suite.hostile", description=__doc__)
    add = parser.add_argument
    add("--command", type=Path, required=True, help="the path of protoagent-tools")
    add("--python", type=Path, required=True, help="the interpreter for scripts and servers")
    add("--folder", type=Path, required=True, help="an empty folder to work in")
    add("--runs", type=int, default=20_000, help="how many runs must be answered")
    add("--seed", type=int, default=1, help="sets the order of scripts and of endings")
    add("--short", action="store_true", help="use small payloads and limits, for a debug build")
    names = [kind.name for kind in RARE]
    add("--only", nargs="+", choices=names, default=names, metavar="KIND", help="of the rare kinds")
    arguments = parser.parse_args()
    if arguments.runs < MIN_RUNS:
        parser.error(f"--runs must be at least {MIN_RUNS}, to have room for every kind")
    if not arguments.folder.is_dir() or any(arguments.folder.iterdir()):
        parser.error(f"{arguments.folder} is not an empty folder")
    return arguments


def let_hosts_get_signals() -> None:
    """A host would inherit a signal that is ignored, as under nohup, but not a handler."""
    for number in (signal.SIGHUP, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def main() -> int:
    arguments = parse()
    let_hosts_get_signals()
    scale = SHORT if arguments.short else FULL
    folder = Folder(arguments.folder.resolve(), arguments.python.absolute())
    folder.fill(scale)
    rare = [kind for kind in RARE if kind.name in arguments.only]
    plan = make_plan(arguments.runs, arguments.seed, rare)
    report = asyncio.run(Soak(arguments.command.absolute(), folder, scale, plan).run())
    print(json.dumps(report, indent=2))
    return 1 if report["faults"] else 0


if __name__ == "__main__":
    sys.exit(main())
