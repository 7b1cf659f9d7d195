"""Turns a script's exception into a short traceback, with none of our frames, and a hint."""

from __future__ import annotations

import contextlib
import re
from types import ModuleType

from _protoagent_hints import Failure
from _protoagent_scene import SCRIPT, causes, script_frames

MAX_FRAMES = 6


def explain(error: BaseException, source: str, stub: ModuleType) -> str:
    lines = re.split("\r\n|\r|\n", source)
    chain = [error, *filter(script_frames, causes(error))][:2]
    text = "That led to:\n".join(describe(link, lines) for link in reversed(chain))
    with contextlib.suppress(Exception):  # The traceback matters more than a hint.
        while members(error):
            error = members(error)[0]
        if advice := Failure(error, source, stub).hint():
            text = re.sub(r"\. Did you mean '\w+'\?$", "", text)  # Newer Pythons' own guess.
            text += f"Hint: {advice}\n"
    return text


def members(error: BaseException) -> tuple[BaseException, ...]:
    is_group = any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__)
    return getattr(error, "exceptions", ()) if is_group else ()


def describe(error: BaseException, lines: list[str]) -> str:
    def place(number: int, suffix: str = "") -> str:
        code = "".join(f"    {line.strip()[:200]}\n" for line in lines[number - 1 : number])
        return f'  File "{SCRIPT}", line {number}{suffix}\n{code}'

    if isinstance(error, SyntaxError) and error.filename == SCRIPT and error.lineno:
        return f"{place(error.lineno)}{type(error).__name__}: {error.msg}\n"
    # A comprehension has a frame only before Python 3.12, and it repeats its parent's line.
    frames = [(frame.f_code.co_name, number) for frame, number in script_frames(error)]
    places = [place(n, f", in {name}") for name, n in frames if not name.endswith("comp>")]
    if len(places) > MAX_FRAMES:
        places[1 : 1 - MAX_FRAMES] = [f"  ... {len(places) - MAX_FRAMES} more frames\n"]
    heading = "Traceback (most recent call last):\n" if places else ""
    inner = [describe(member, lines) for member in members(error)[:3]]
    return "".join([heading, *places, summary(error), *dict.fromkeys(inner)])


def summary(error: BaseException) -> str:
    message = "(its message can't be shown)"
    with contextlib.suppress(Exception):
        message = str(error)
    message = re.sub(r" \([^()]*protoagent_tools\.py\)", "", message)
    message = re.sub(r"^_Tools\.\S+\(\)", "the call", message)
    return f"{type(error).__name__}{': ' if message else ''}{message}\n"
