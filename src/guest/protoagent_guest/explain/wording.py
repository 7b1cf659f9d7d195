"""Phrases that several hints share."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable

MAX_NAMES = 30
MAX_NAME_CHARS = 60
MAX_SUGGESTIONS = 3
MIN_SIMILARITY = 0.85


def listing(names: Iterable[str]) -> str:
    shown = [name[:MAX_NAME_CHARS] for name in names]
    text = ", ".join(shown[:MAX_NAMES])
    if len(shown) > MAX_NAMES:
        text += f" and {len(shown) - MAX_NAMES} more"
    return text


def nearest(word: str, names: Iterable[str]) -> list[str]:
    """The names that `word` may stand for: respelt, without a prefix, or with a small slip."""
    wanted = letters(word)
    known = {name: letters(name) for name in names if name != word}
    found = [name for name, text in known.items() if sorted(text) == sorted(wanted)]
    if not found:
        found = [name for name in known if name.endswith(f"_{word}")]
    if not found:
        close = difflib.get_close_matches(wanted, known.values(), n=1, cutoff=MIN_SIMILARITY)
        found = [name for name, text in known.items() if text in close]
    return found[:MAX_SUGGESTIONS]


def letters(name: str) -> str:
    """The name's letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", name).lower()


def did_you_mean(names: Iterable[str]) -> str:
    choices = " or ".join(f"`{name}`" for name in names)
    return f"did you mean {choices}?"


def shape(value: object, depth: int = 2) -> str:
    """Words that complete "the value is ...", with a dict's keys and none of its values."""
    if isinstance(value, dict):
        if not value:
            return "an empty dict"
        return f"a dict with the keys {listing(repr(key) for key in value)}"
    if isinstance(value, list) and value and depth:
        return f"a list of {len(value)}, whose first item is {shape(value[0], depth - 1)}"
    if value is None or value == []:
        return repr(value)
    return f"of type {type(value).__name__}"
