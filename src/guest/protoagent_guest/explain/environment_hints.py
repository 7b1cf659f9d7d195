"""Hints for what a script doesn't have: a person, the host's variables, files and a network."""

from __future__ import annotations

import errno
import os
import re

from .context import FailureContext
from .tracebacks import causes, frame_files, script_frames
from .wording import did_you_mean, listing, nearest

LIBRARIES_FINDING_NO_FILE = ("No files found that match", "unable to open database file")
NEED_SHARED_MEMORY = ("semaphores.py", "shared_memory.py", "synchronize.py")


def missing_input(failure: FailureContext) -> str | None:
    if isinstance(failure.error, EOFError) and failure.raised_in_script:
        return "nobody can answer a script: put the values in its text."
    raised_in_os = re.search(r"\bos(\.py|>)$", failure.innermost_file)  # Or in `<frozen os>`.
    if isinstance(failure.error, KeyError) and raised_in_os:
        return "a script doesn't get the host's variables. Tools need no credentials from it."
    return None


def sandbox_denial(failure: FailureContext) -> str | None:
    # A library may have wrapped the denial. One that the script caught is not what ended it.
    errors = [failure.error]
    for cause in causes(failure.error):
        if script_frames(cause):
            break
        errors.append(cause)
    for error in errors:
        if hint := describe_denial(error, failure.tools):
            return hint
    return None


def describe_denial(error: BaseException, tools: list[str]) -> str | None:
    """Says what was refused. It blames the sandbox only after seeing that there is one."""
    code = getattr(error, "errno", None)
    path = getattr(error, "filename", None)
    files = frame_files(error)

    in_socket = any(file.endswith("socket.py") for file in files)
    if in_socket and isinstance(error, OSError) and sockets_are_refused():
        return f"the sandbox gives a script no network. {use_a_tool('fetch_url', tools)}"
    if code == errno.ENOENT:
        if any(file.endswith("subprocess.py") for file in files):
            return None  # What is missing is a program.
        if isinstance(path, str) and not os.path.isabs(path):
            return describe_missing_file(path, tools)
    if any(phrase in str(error) for phrase in LIBRARIES_FINDING_NO_FILE):
        return describe_missing_file("", tools)

    if not files_are_confined():
        return None
    in_multiprocessing = any("multiprocessing" in file for file in files)
    in_subprocess = any(file.endswith("subprocess.py") for file in files)
    if (in_multiprocessing or in_subprocess) and code == errno.EAGAIN:
        return "the sandbox limits processes (`max_processes`). Ask for fewer workers."
    if in_multiprocessing and is_withheld_from_multiprocessing(error, files):
        return (
            "in the sandbox, `multiprocessing` has only the start method `fork`, "
            "and no `Manager` or `shared_memory`. Use a plain `Pool`, or threads."
        )
    if in_multiprocessing and 'open file "/proc/self/' in str(error):
        return "duckdb works only in the script's own process. It is parallel already."
    if code == errno.EACCES:
        return (
            "the sandbox doesn't give a script that path. Use a tool, or write to a relative path."
        )
    if code == errno.EPERM:
        return "the sandbox doesn't let a script do that. Use a tool instead."
    if code == errno.EFBIG:
        return "the sandbox limits a file to 256 MiB, and all to `max_scratch`. Write less."
    if isinstance(error, MemoryError) or str(error) == "can't start new thread":
        return "the sandbox limits memory (`max_memory`) and threads. Work in smaller parts."
    return None


def describe_missing_file(path: str, tools: list[str]) -> str:
    own_files = [name for name in os.listdir() if not name.startswith(".")]
    if near := nearest(path, own_files):
        return did_you_mean(near)
    holds = f"has only {listing(own_files)}" if own_files else "is empty"
    advice = use_a_tool("read_file", tools)
    return f"a script's folder is its own, not a workspace, and it {holds}. {advice}"


def is_withheld_from_multiprocessing(error: BaseException, files: list[str]) -> bool:
    """Tells its own needs from the errors of workers, which a pool raises again."""
    module = os.path.basename(files[-1])
    if isinstance(error, EOFError):  # A manager's process ends when it is refused its socket.
        return any(file.endswith("managers.py") for file in files)
    return isinstance(error, PermissionError) and module in NEED_SHARED_MEMORY


def use_a_tool(example: str, tools: list[str]) -> str:
    if example in tools:
        return f"Use a tool instead, such as `{example}`."
    return "Use a tool instead."


def files_are_confined() -> bool:
    try:
        # On macOS a confined process may list the first.
        os.listdir("/")
        os.listdir("/var")
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def sockets_are_refused() -> bool:
    import socket

    try:
        socket.socket().close()
    except OSError as error:
        return isinstance(error, PermissionError)
    return False
