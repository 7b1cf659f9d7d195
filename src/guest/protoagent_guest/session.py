"""The guest's life: it loads the stubs that the host sends, and then runs its script."""

from __future__ import annotations

import gc
import os
import sys

from . import bytecode, compat
from .channel import Channel
from .execution import run_script
from .shutdown import Shutdown
from .source import SCRIPT, STUB, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import BinaryIO, NoReturn


def main(stream: BinaryIO, folder: str) -> None:
    channel = Channel(stream, folder)
    empty_standard_input()
    sys.path.insert(0, folder)
    bytecode.install()
    compat.install()
    # Python's first parse is slow, and a guest that was started ahead has time to spare.
    parse("")
    script = None
    while message := channel.receive():
        if message["type"] == "load":
            script = script_module(folder, load_stub(folder))
        elif message["type"] == "run" and script:
            os.environ["PROTOAGENT_TOKEN"] = message["token"]
            run_and_exit(channel, message["files"][SCRIPT].decode(), script)
        else:
            sys.exit(f"the host sent an unexpected message: {message['type']!r}")


def empty_standard_input() -> None:
    """Keeps the channel from the script and its children, which find no input."""
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)


def load_stub(folder: str) -> ModuleType:
    """Imports the stub that has just been written, in place of any earlier one."""
    sys.modules.pop(STUB, None)
    # Python remembers what the folder held before.
    sys.path_importer_cache.pop(folder, None)
    return __import__(STUB)


def script_module(folder: str, stub: ModuleType) -> ModuleType:
    """A new `__main__` that has the stub's names."""
    script = type(sys)("__main__")
    script.__file__ = os.path.join(folder, SCRIPT)
    for name in stub.__all__:
        setattr(script, name, getattr(stub, name))
    return script


def run_and_exit(channel: Channel, source: str, script: ModuleType) -> NoReturn:
    shutdown = Shutdown(channel)
    # The process now looks like the script's own.
    sys.modules["__main__"] = script
    sys.argv = [SCRIPT]
    sys.path.append(os.getcwd())
    gc.enable()
    try:
        exit_code: object = run_script(source, vars(script), sys.modules[STUB])
    except SystemExit as request:
        exit_code = request.code
    shutdown.exit(exit_code)
