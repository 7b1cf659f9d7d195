"""The guest's life: it loads the stubs that the host sends, and runs one script or a session's."""

from __future__ import annotations

import gc
import os
import sys

from . import bytecode, compat, figures
from .channel import Channel
from .execution import run_script
from .namespace import Namespace
from .shutdown import Shutdown
from .source import parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, BinaryIO, NoReturn


def main(stream: BinaryIO, folder: str) -> None:
    channel = Channel(stream, folder)
    empty_standard_input()
    if sys.platform == "win32":
        end_lines_as_elsewhere()
    bytecode.install()
    compat.install()
    figures.install()
    # Python's first parse is slow, and a guest that was started ahead has time to spare.
    parse("")
    namespace = Namespace(folder)
    session = None
    while message := channel.receive():
        if message["type"] == "load":
            namespace.load_stub()
        elif message["type"] != "run":
            sys.exit(f"the host sent an unexpected message: {message['type']!r}")
        elif not message["in_session"]:
            run_and_exit(channel, namespace, message)
        else:
            from .session import Session

            session = session or Session(channel, namespace)
            session.run(message)


def empty_standard_input() -> None:
    """Keeps the channel from the script and its children, which find no input."""
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)


def end_lines_as_elsewhere() -> None:
    """A script's output is the same on every system, with no carriage returns added."""
    streams: tuple[Any, Any] = sys.stdout, sys.stderr
    for stream in streams:
        stream.reconfigure(newline="\n")


def run_and_exit(channel: Channel, namespace: Namespace, message: dict[str, Any]) -> NoReturn:
    shutdown = Shutdown(channel)
    script = namespace.enter(message)
    gc.enable()
    try:
        exit_code: object = run_script(script, namespace.scope, namespace.stub)
    except SystemExit as request:
        exit_code = request.code
    shutdown.exit(exit_code)
