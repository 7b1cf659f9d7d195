"""Reads an exception's frames and causes, and writes those of the script as a traceback."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator
from types import FrameType

from ..source import SCRIPTS, STUB

MAX_CAUSES = 20
MAX_FRAMES = 6
MAX_GROUP_MEMBERS = 3
MAX_LINE_CHARS = 200


def causes(error: BaseException) -> Iterator[BaseException]:
    """The errors behind this one, latest first."""
    for _ in range(MAX_CAUSES):
        cause = error.__cause__
        if cause is None and not error.__suppress_context__:
            cause = error.__context__
        if cause is None:
            return
        yield cause
        error = cause


def group_members(error: BaseException) -> tuple[BaseException, ...]:
    """The errors inside an exception group, and none for any other error."""
    # By name, since the class is built in only from Python 3.11.
    is_group = any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__)
    return getattr(error, "exceptions", ()) if is_group else ()


def frame_files(error: BaseException) -> list[str]:
    """The file name of each frame, outermost first."""
    return [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]


def script_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """The script's own frames, outermost first, each with its line number."""
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame, line) for frame, line in frames if frame.f_code.co_filename in SCRIPTS and line]


def format_error(error: BaseException) -> str:
    """The error's traceback, after that of the latest cause that passed through the script."""
    text = format_traceback(error)
    for cause in causes(error):
        if script_frames(cause):
            return f"{format_traceback(cause)}That led to:\n{text}"
    return text


def format_traceback(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.filename in SCRIPTS and error.lineno:
        place = format_frame(error.filename, error.lineno)
        return f"{place}{type(error).__name__}: {error.msg}\n"

    frames = []
    for frame, number in script_frames(error):
        function = frame.f_code.co_name
        # A comprehension has a frame only before Python 3.12, and it repeats its parent's line.
        if not function.endswith("comp>"):
            frames.append(format_frame(frame.f_code.co_filename, number, f", in {function}"))
    if len(frames) > MAX_FRAMES:
        gap = f"  ... {len(frames) - MAX_FRAMES} more frames\n"
        frames = [frames[0], gap, *frames[-(MAX_FRAMES - 1) :]]

    parts = ["Traceback (most recent call last):\n", *frames] if frames else []
    parts.append(format_message(error))
    members = group_members(error)[:MAX_GROUP_MEMBERS]
    distinct_members = dict.fromkeys(format_traceback(member) for member in members)
    return "".join([*parts, *distinct_members])


def format_frame(name: str, number: int, suffix: str = "") -> str:
    lines = re.split("\r\n|\r|\n", SCRIPTS[name].source)
    text = f'  File "{name}", line {number}{suffix}\n'
    if 1 <= number <= len(lines):
        text += f"    {lines[number - 1].strip()[:MAX_LINE_CHARS]}\n"
    return text


def format_message(error: BaseException) -> str:
    """The last line of a traceback, without the stub's path or its private names."""
    try:
        message = str(error)
    except Exception:  # noqa: BLE001
        message = "(its message can't be shown)"
    message = re.sub(rf" \([^()]*{STUB}\.pyc?\)", "", message)
    message = re.sub(r"^_Tools\.\S+\(\)", "the call", message)
    name = type(error).__name__
    return f"{name}: {message}\n" if message else f"{name}\n"
