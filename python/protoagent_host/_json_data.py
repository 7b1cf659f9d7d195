"""Makes JSON data of a Python value, with pydantic and for what pydantic can't write."""

from __future__ import annotations

import base64
from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Callable

from . import _tables

if TYPE_CHECKING:
    from pydantic_core import SchemaSerializer

# Gives JSON data for a value of a class that pydantic doesn't know, or raises.
Fallback = Callable[[Any], Any]
# The places of values within dicts and lists, in the form of pydantic's `exclude`.
Places = dict[Any, Any]


def dump_any(value: Any, /) -> Any:
    """A value of no declared type, as JSON data.

    Bytes are their text if they are UTF-8, and `{"base64": ...}` if not. A DataFrame is its rows.
    """
    return dump(value, None, unknown_to_json)


def unknown_to_json(value: Any) -> Any:
    if isinstance(value, memoryview):
        return dump_any(bytes(value))
    if _tables.is_missing(value):
        return None
    if _tables.is_array_class(type(value)):
        return dump_any(_tables.to_plain(value))
    kind = type(value)
    raise TypeError(f"a value of type {kind.__module__}.{kind.__qualname__} has no JSON form")


def dump(value: Any, serializer: SchemaSerializer | None, fallback: Fallback) -> Any:
    """The value as JSON data, by the serializer of its declared type if it has one."""
    from pydantic_core import SchemaSerializer, to_jsonable_python

    # A generator, or the like, may have to be read more than once.
    is_plain_iterator = isinstance(value, Iterator) and type(value).__module__ == "builtins"
    items = list(value) if is_plain_iterator else None

    def source() -> Any:
        return value if items is None else iter(items)

    def write_json(exclude: Places | None) -> Any:
        options: dict[str, Any] = {"by_alias": True, "exclude": exclude, "fallback": fallback}
        if serializer is None:
            return to_jsonable_python(source(), **options)
        return serializer.to_python(source(), mode="json", warnings=False, **options)

    def write_python(by_alias: bool) -> Any:
        writer = serializer or SchemaSerializer({"type": "any"})
        written = writer.to_python(source(), by_alias=by_alias, warnings=False)
        return written if items is None else list(written)

    try:
        return write_json(None)
    except (TypeError, ValueError):
        # Pydantic has no hook for bytes or NaT. So it writes all else, and they are put back.
        by_name = write_python(by_alias=False)
        if _is_unwritable(by_name):
            return _write_by_hand(by_name)
        places = _unwritable_places(by_name)
        if not places:
            raise
    return _put_back(write_json(places), write_python(by_alias=True), places, by_name)


def _is_unwritable(value: object) -> bool:
    if isinstance(value, (set, frozenset)):  # `exclude` can't reach into one.
        return any(map(_is_unwritable, value))
    if not isinstance(value, (bytes, bytearray)):
        return _tables.is_missing(value)
    try:
        value.decode()
    except UnicodeDecodeError:
        return True
    return False


def _write_by_hand(value: Any) -> Any:
    if isinstance(value, (set, frozenset)):
        return [dump_any(item) for item in value]
    return None if _tables.is_missing(value) else {"base64": base64.b64encode(value).decode()}


def _entries(value: object) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, (list, tuple, deque)) else []


def _unwritable_places(value: object) -> Places:
    places: Places = {}
    for step, item in _entries(value):
        if isinstance(item, Iterator):
            raise TypeError("it holds an iterator, which can be read only once. Return a list")
        if _is_unwritable(item):
            places[step] = True
        elif inner := _unwritable_places(item):
            places[step] = inner
    return places


def _put_back(written: Any, by_alias: Any, places: Places, by_name: Any) -> Any:
    """Completes what was written without `places`, from the whole value in its two spellings."""
    from pydantic_core import to_jsonable_python

    rest = _entries(written)
    left_out = sum(inner is True for inner in places.values())
    is_dict = isinstance(by_name, dict)
    is_same_shape = isinstance(written, dict if is_dict else list)
    if not is_same_shape or len(rest) + left_out != len(by_name):
        raise ValueError("its own serializer can't write its bytes, which aren't UTF-8, or its NaT")

    remaining = iter(rest)
    entries = []
    for (step, item), (alias, aliased_item) in zip(_entries(by_name), _entries(by_alias)):
        inner = places.get(step)
        if inner is True:
            (key,) = to_jsonable_python({alias: None}, fallback=unknown_to_json)
            entries.append((key, _write_by_hand(item)))
        else:
            key, part = next(remaining)
            entries.append((key, _put_back(part, aliased_item, inner, item) if inner else part))
    return dict(entries) if is_dict else [part for _, part in entries]
