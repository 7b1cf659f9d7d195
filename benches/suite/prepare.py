"""Builds and installs what the benchmarks run, all under target/."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

BENCHES = Path(__file__).resolve().parents[1]
ROOT = BENCHES.parent
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
STORE = TARGET / "bench"


class Failure(Exception):
    """Something couldn't be installed or run, or gave a wrong answer."""


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def output(*command: object) -> str:
    """What a command prints. It must succeed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise Failure(str(error)) from error
    if done.returncode != 0:
        cause = done.stderr.strip()[-2000:]
        raise Failure(f"{Path(words[0]).name} exited with status {done.returncode}: {cause}")
    return done.stdout


def build(crate: Path, name: str, profile: str, *flags: str) -> Path:
    """Builds one binary of a crate, and gives its path."""
    where = ["--manifest-path", str(crate / "Cargo.toml"), "--target-dir", str(TARGET)]
    if subprocess.call(["cargo", "build", *where, "--profile", profile, "--bin", name, *flags]):
        raise Failure(f"{name} didn't build")
    return TARGET / ("debug" if profile == "dev" else profile) / name


def clean_python() -> Path:
    """An interpreter with no packages, and so no .pth file to slow its start and flatter us."""
    folder = STORE / "clean"
    output(sys.executable, "-m", "venv", "--clear", "--without-pip", folder)
    return folder / "bin/python"


def install(name: str, requirement: str) -> Path:
    """A Python with one pinned package. Each has its own venv, since their pins clash."""
    folder = STORE / "peers" / name
    stamp, wanted = folder / "installed", f"{requirement} for {sys.version}"
    if not stamp.exists() or stamp.read_text() != wanted:
        progress(f"installing {requirement}")
        output(sys.executable, "-m", "venv", "--clear", folder)
        output(folder / "bin/pip", "install", "--quiet", requirement)
        stamp.write_text(wanted)
    return folder / "bin/python"
