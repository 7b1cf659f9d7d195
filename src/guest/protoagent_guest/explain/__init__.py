"""Turns a script's exception into a short traceback, with none of our frames, and one hint.

A wrong hint is worse than none, so each rule checks what it can against the script's real values.
"""

from __future__ import annotations

import contextlib
import re
from types import ModuleType

from . import call_hints, code_hints, environment_hints, result_hints
from .context import FailureContext
from .tracebacks import format_error, group_members

# Each rule gives a hint or `None`. The first hint is the one that is shown.
RULES = (
    code_hints.not_a_script,
    code_hints.bad_import,
    code_hints.undefined_name,
    call_hints.misused_tools_object,
    call_hints.bad_arguments,
    call_hints.needless_await,
    result_hints.bad_parsing,
    result_hints.text_used_as_data,
    result_hints.wrong_shape,
    environment_hints.missing_input,
    environment_hints.sandbox_denial,
)


def explain(error: BaseException, stub: ModuleType) -> str:
    """What a model reads when a script raises `error`. It ends with a newline."""
    text = format_error(error)
    with contextlib.suppress(Exception):  # The traceback matters more than a hint.
        if hint := find_hint(error, stub):
            text = re.sub(r"\. Did you mean '\w+'\?$", "", text)  # Newer Pythons' own guess.
            text += f"Hint: {hint}\n"
    return text


def find_hint(error: BaseException, stub: ModuleType) -> str | None:
    while members := group_members(error):
        error = members[0]
    if isinstance(error, stub.ToolError):
        return None  # The host has said what it knows.
    failure = FailureContext(error, stub)
    for rule in RULES:
        if hint := rule(failure):
            return hint
    return None
