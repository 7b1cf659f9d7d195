"""Brings bytes and tables from a call's JSON to a tool, guided by the tool's JSON Schema.

An adapter that holds a framework's schema and validator needs two steps:

    parameters = offer_bytes(schema)                # once, for the tool's definition
    arguments = decode(call.arguments, parameters)  # for each call, before validation

`_tool.dump_any` is the way back.
"""

from __future__ import annotations

import base64
import copy
from collections.abc import Iterator, Mapping
from typing import Any, Callable

from . import _tables
from ._json_data import boxed, dump_any
from ._tool import Schema

# JSON's form of bytes that can't be taken for text.
BINARY: Schema = {
    "title": "Binary",
    "type": "object",
    "properties": {"base64": {"type": "string", "contentEncoding": "base64"}},
    "required": ["base64"],
    "additionalProperties": False,
}
# Our own keyword, for a value that `decode` builds: "bytearray", or a name from `_tables`.
BUILT_AS = "x-python-type"

HOLD_SCHEMAS = ("anyOf", "oneOf", "allOf", "prefixItems", "items", "additionalProperties")
HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")

Location = tuple[Any, ...]


class Undecodable(ValueError):
    """An argument fits the schema, but isn't the bytes or the table that it stands for."""

    def __init__(self, location: Location, problem: str) -> None:
        super().__init__(problem)
        self._fault = {"loc": location, "msg": problem}

    def errors(self) -> list[dict[str, Any]]:
        """As on pydantic's `ValidationError`, for `_functions.argument_error`."""
        return [self._fault]


def offer_bytes(schema: Schema) -> Schema:
    """A copy of a schema of arguments, in which a script can pass bytes for `format: binary`."""
    return _with_binary(schema, takes_base64=True)


def describe_bytes(schema: Schema) -> Schema:
    """A copy of a result's schema, which says how `format: binary` arrives: as text, or boxed."""
    return _with_binary(schema, takes_base64=False)


def without_own_keywords(schema: Schema) -> Schema:
    schema = copy.deepcopy(schema)
    for part in _parts(schema):
        part.pop(BUILT_AS, None)
    return schema


def decode(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """The arguments, with real bytes where a schema from `offer_bytes` takes them.

    What holds none is the same object as before, so `decode(a, s) is a` says that `a` is still
    JSON. Otherwise validate it as Python values, with `strict=False`, since dates are still text.

    Raises:
        Undecodable: Pass its `errors()` to `_functions.argument_error`.
    """
    if not _takes_more_than_json(schema):
        return arguments
    decoded: dict[str, Any] = _decode_inside(arguments, _Place(schema, [schema]), ())
    return decoded


def encode(arguments: Mapping[str, Any], schema: Schema) -> dict[str, Any]:
    """A direct call's arguments, with bytes boxed where a schema from `offer_bytes` takes them."""
    if not _takes_more_than_json(schema):
        return dict(arguments)
    encoded: dict[str, Any] = _encode(dict(arguments), _Place(schema, [schema]), False)
    return encoded


def _with_binary(schema: Schema, takes_base64: bool) -> Schema:
    schema = copy.deepcopy(schema)
    for part in list(_parts(schema)):
        branches = part.get("anyOf", [])
        # In `str | bytes` a string is the `str`, so it can't also be base64.
        others = [branch for branch in branches if not _is_bytes(branch)]
        is_taken = _Place(schema, others).takes_text()
        for index, branch in reversed(list(enumerate(branches))):
            if _is_bytes(branch):
                branches[index : index + 1] = _branches(branch, takes_base64 and not is_taken)
    for part in list(_parts(schema)):
        if _is_bytes(part):
            part["anyOf"] = _branches(part, takes_base64)
    return schema


def _branches(part: Schema, takes_base64: bool) -> list[Schema]:
    """The two forms of bytes. What `part` says of a string is moved out of it."""
    del part["format"]
    text: Schema = {key: part.pop(key) for key in ("type", "minLength", "maxLength") if key in part}
    binary = copy.deepcopy(BINARY)
    if BUILT_AS in part:
        text[BUILT_AS] = binary[BUILT_AS] = part.pop(BUILT_AS)
    if takes_base64:
        text["contentEncoding"] = "base64"
        # Base64 is longer than its bytes. The validator still holds them to the limit.
        if "maxLength" in text:
            text["maxLength"] = (text["maxLength"] + 2) // 3 * 4
    return [text, binary]


def _is_bytes(part: object) -> bool:
    """Whether this is what pydantic writes for `bytes`."""
    return (
        isinstance(part, dict)
        and (part.get("type"), part.get("format")) == ("string", "binary")
        and not part.keys() & {"anyOf", "contentEncoding", "enum", "const"}
    )


def _is_binary(part: Schema) -> bool:
    return all(part.get(key) == BINARY[key] for key in ("title", "properties"))


def _takes_more_than_json(schema: Schema) -> bool:
    return any(BUILT_AS in part or _is_binary(part) for part in _parts(schema))


def _parts(schema: object) -> Iterator[Schema]:
    """A schema and those within it, but no default or example that only looks like one."""
    if not isinstance(schema, dict):
        return
    yield schema
    for keyword, held in schema.items():
        if keyword in HOLD_NAMED_SCHEMAS and isinstance(held, dict):
            inner = list(held.values())
        elif keyword in HOLD_SCHEMAS:
            inner = held if isinstance(held, list) else [held]
        else:
            continue
        for part in inner:
            yield from _parts(part)


class _Place:
    """The schemas that may hold for one value, with references and unions followed."""

    def __init__(self, root: Schema, schemas: list[Any]) -> None:
        self._root = root
        self.choices: list[Schema] = []
        # Those that `offer_bytes` made, and not a tool's own base64, which it decodes itself.
        self.base64_choices: list[Schema] = []
        pending = list(schemas)
        seen = set()
        while pending:
            part = pending.pop()
            if part is True:
                self.choices.append({})
            if not isinstance(part, dict) or id(part) in seen:
                continue
            seen.add(id(part))
            further = [each for key in ("anyOf", "oneOf", "allOf") for each in part.get(key, ())]
            for text, after in zip(further, further[1:]):
                if isinstance(after, dict) and _is_binary(after) and "contentEncoding" in text:
                    self.base64_choices.append(text)
            if "$ref" in part:
                further.append(self._resolve(part["$ref"]))
            if not further or "properties" in part:
                self.choices.append(part)
            pending.extend(reversed(further))

    def of_type(self, name: str) -> list[Schema]:
        return [choice for choice in self.choices if name in _types(choice, name)]

    def takes_text(self) -> bool:
        """Whether a string can be something else than our base64."""
        return len(self.of_type("string")) > len(self.base64_choices)

    def binary_choices(self) -> list[Schema]:
        return [choice for choice in self.choices if _is_binary(choice)]

    def map_inside(self, value: Any, convert: Callable[[Any, _Place, Any], Any]) -> Any:
        """Converts a dict's or a list's items. If none changes, the value itself is returned."""
        if isinstance(value, dict):
            objects = self.of_type("object")
            objects = [choice for choice in objects if _may_fit(value, choice)] or objects
            fields = {}
            for key, item in value.items():
                place = _Place(self._root, [_field(choice, key) for choice in objects])
                fields[key] = convert(item, place, key)
            return value if all(fields[key] is value[key] for key in value) else fields

        arrays = self.of_type("array")
        positions = max((len(choice.get("prefixItems", ())) for choice in arrays), default=0)
        places = [
            _Place(self._root, [_item(choice, index) for choice in arrays])
            for index in range(positions + 1)
        ]
        items = [
            convert(item, places[min(index, positions)], index) for index, item in enumerate(value)
        ]
        return value if all(new is old for new, old in zip(items, value)) else items

    def is_anything(self) -> bool:
        """Whether the schema says nothing of this value, and so nothing of those in it."""
        return not any(self.choices)

    def _resolve(self, reference: str) -> Any:
        found: Any = self._root
        for step in reference.split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            found = found.get(key, True) if isinstance(found, dict) else True
        return found


def _types(choice: Schema, unstated: str) -> list[str]:
    stated = choice.get("type", unstated)
    return stated if isinstance(stated, list) else [stated]


def _may_fit(fields: dict[str, Any], choice: Schema) -> bool:
    """Whether an object has the required keys and the tags of a union's branch."""
    for name, part in choice.get("properties", {}).items():
        if name in fields and isinstance(part, dict):
            tags = [part["const"]] if "const" in part else part.get("enum")
            if tags is not None and fields[name] not in tags:
                return False
    return all(name in fields for name in choice.get("required", ()))


def _field(choice: Schema, key: str) -> Any:
    if key in choice.get("properties", {}):
        return choice["properties"][key]
    # Pydantic writes one pattern, for a dict whose keys all have to match it.
    for part in choice.get("patternProperties", {}).values():
        return part
    # A model drops a key that it doesn't list, so it has no say in that key's value.
    return choice.get("additionalProperties", "properties" not in choice)


def _item(choice: Schema, index: int) -> Any:
    positions = choice.get("prefixItems", ())
    return positions[index] if index < len(positions) else choice.get("items", True)


def _decode(value: Any, place: _Place, location: Location) -> Any:
    if isinstance(value, str):
        return _decode_text(value, place, location)
    if not isinstance(value, (dict, list)) or place.is_anything():
        return value

    binary = place.binary_choices()
    if binary and isinstance(value, dict) and list(value) == ["base64"]:
        data = _from_base64(value["base64"])
        if data is None:
            raise Undecodable((*location, "base64"), "this isn't standard base64, with padding")
        return bytearray(data) if BUILT_AS in binary[0] else data

    arrays = place.of_type("array")
    if isinstance(value, list) and arrays and BUILT_AS in arrays[0]:
        try:
            return _tables.from_rows(arrays[0][BUILT_AS], value)
        except Exception as error:  # noqa: BLE001 (each library has errors of its own)
            raise Undecodable(location, f"these rows don't make a table: {error}") from None
    return _decode_inside(value, place, location)


def _decode_inside(value: Any, place: _Place, location: Location) -> Any:
    return place.map_inside(value, lambda item, at, step: _decode(item, at, (*location, step)))


def _decode_text(text: str, place: _Place, location: Location) -> Any:
    if not place.base64_choices:
        return text
    data = _from_base64(text)
    if data and place.takes_text():
        problem = 'this could be text or base64. For bytes, pass `{"base64": ...}`'
        raise Undecodable(location, problem)
    if BUILT_AS in place.base64_choices[0]:
        return bytearray(text.encode() if data is None else data)
    # Any other text is left for pydantic, which takes its UTF-8.
    return data or text


def _from_base64(text: object) -> bytes | None:
    """The bytes of which this is exactly the encoding, if there are any."""
    if not isinstance(text, str):
        return None
    try:
        data = base64.b64decode(text, validate=True)
    except ValueError:
        return None
    return data if base64.b64encode(data).decode() == text else None


def _encode(value: Any, place: _Place, is_dumped: bool) -> Any:
    """`is_dumped` says that the value is part of an object's JSON, where bytes have become text."""
    if place.is_anything():
        return value
    if place.binary_choices():
        if isinstance(value, (bytes, bytearray, memoryview)):
            return boxed(bytes(value))
        if isinstance(value, str) and is_dumped and not place.takes_text():
            return boxed(value.encode())
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (dict, list, tuple)):
        return place.map_inside(value, lambda item, at, _: _encode(item, at, is_dumped))
    return _encode(dump_any(value), place, True)
