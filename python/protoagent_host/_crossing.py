"""Brings bytes and tables from a call's JSON to a tool, guided by the tool's JSON Schema.

An adapter that holds a framework's schema and validator needs two steps:

    parameters = offer_bytes(schema)                # once, for the tool's definition
    arguments = decode(call.arguments, parameters)  # for each call, before validation

`_tool.dump_any` is the way back.
"""

from __future__ import annotations

import base64
import copy
from collections.abc import Iterator
from typing import Any

from . import _tables
from ._tool import Schema

# JSON's form of bytes that can't be taken for text.
BINARY: Schema = {
    "title": "Binary",
    "description": "Bytes. As an argument, pass a `bytes` value.",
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
    """An argument fits the schema, but can't be made into the value that it stands for."""

    def __init__(self, location: Location, problem: str) -> None:
        super().__init__(problem)
        self._fault = {"loc": location, "msg": problem}

    def errors(self) -> list[dict[str, Any]]:
        """As on pydantic's `ValidationError`, for `_functions.argument_error`."""
        return [self._fault]


def offer_bytes(schema: Schema) -> Schema:
    """A copy of a schema, in which `format: binary` is either text or `BINARY`.

    The stub sends bytes as the second. So a string is never taken for base64: it is its UTF-8.
    It suits a result's schema too, since `dump_any` writes bytes in those two forms.
    """
    schema = copy.deepcopy(schema)
    # In a union the two forms join the other branches, which reads better than a union in a union.
    for part in list(parts(schema)):
        branches = part.get("anyOf", [])
        for index, branch in reversed(list(enumerate(branches))):
            if _is_bytes(branch):
                branches[index : index + 1] = _forms(branch)
    for part in list(parts(schema)):
        if _is_bytes(part):
            part["anyOf"] = _forms(part)
    return schema


def without_own_keywords(schema: Schema) -> Schema:
    schema = copy.deepcopy(schema)
    for part in parts(schema):
        part.pop(BUILT_AS, None)
    return schema


def takes_more_than_json(schema: Schema) -> bool:
    return any(BUILT_AS in part or _is_binary(part) for part in parts(schema))


def decode(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """The arguments, with real bytes where a schema from `offer_bytes` takes them.

    What holds none is the same object as before, so `decode(a, s) is a` says that `a` is still
    JSON. Otherwise validate it as Python values, with `strict=False`, since dates are still text.

    Raises:
        Undecodable: Pass its `errors()` to `_functions.argument_error`.
    """
    if not takes_more_than_json(schema):
        return arguments
    return _decode_fields(arguments, _Place(schema, [schema]), ())


def _forms(part: Schema) -> list[Schema]:
    """The two forms of bytes. What `part` says of a string is moved out of it."""
    del part["format"]
    text: Schema = {key: part.pop(key) for key in ("type", "minLength", "maxLength") if key in part}
    binary = copy.deepcopy(BINARY)
    if BUILT_AS in part:
        text[BUILT_AS] = binary[BUILT_AS] = part.pop(BUILT_AS)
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


def parts(schema: object) -> Iterator[Schema]:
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
            yield from parts(part)


class _Place:
    """The schemas that may hold for one value, with references and unions followed."""

    def __init__(self, root: Schema, schemas: list[Any]) -> None:
        self._root = root
        self.choices: list[Schema] = []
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
            if "$ref" in part:
                further.append(self._resolve(part["$ref"]))
            if not further or "properties" in part:
                self.choices.append(part)
            pending.extend(reversed(further))

    def of_type(self, name: str) -> list[Schema]:
        return [choice for choice in self.choices if name in _types(choice, name)]

    def at_keys(self, fields: dict[str, Any]) -> dict[str, _Place]:
        objects = self.of_type("object")
        objects = [choice for choice in objects if _may_fit(fields, choice)] or objects
        return {
            key: _Place(self._root, [_field(choice, key) for choice in objects]) for key in fields
        }

    def at_indexes(self, length: int) -> list[_Place]:
        arrays = self.of_type("array")
        positions = max((len(choice.get("prefixItems", ())) for choice in arrays), default=0)
        *first, rest = [
            _Place(self._root, [_item(choice, index) for choice in arrays])
            for index in range(positions + 1)
        ]
        return first[:length] + [rest] * (length - positions)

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
    if place.is_anything():
        return value
    if isinstance(value, dict):
        data = _unbox(value, place, location)
        return _decode_fields(value, place, location) if data is None else data
    if isinstance(value, list):
        return _decode_list(value, place, location)
    if isinstance(value, str):
        strings = place.of_type("string")
        # For `bytes`, pydantic takes the text's UTF-8 itself.
        if strings and all(BUILT_AS in choice for choice in strings):
            return bytearray(value.encode())
    return value


def _decode_fields(fields: dict[str, Any], place: _Place, location: Location) -> dict[str, Any]:
    places = place.at_keys(fields)
    decoded = {key: _decode(fields[key], places[key], (*location, key)) for key in fields}
    return fields if all(decoded[key] is fields[key] for key in fields) else decoded


def _decode_list(items: list[Any], place: _Place, location: Location) -> Any:
    arrays = place.of_type("array")
    if arrays and BUILT_AS in arrays[0] and all(isinstance(row, dict) for row in items):
        try:
            return _tables.from_rows(arrays[0][BUILT_AS], items)
        except Exception as error:  # noqa: BLE001 (each library has errors of its own)
            raise Undecodable(location, f"these rows don't make a table: {error}") from None

    places = place.at_indexes(len(items))
    decoded = [_decode(item, places[index], (*location, index)) for index, item in enumerate(items)]
    return items if all(new is old for new, old in zip(decoded, items)) else decoded


def _unbox(fields: dict[str, Any], place: _Place, location: Location) -> bytes | bytearray | None:
    """The bytes that an object stands for, if it is `BINARY` in a place that takes that."""
    objects = place.of_type("object")
    binary = [choice for choice in objects if _is_binary(choice)]
    if not binary or list(fields) != ["base64"]:
        return None
    try:
        data = base64.b64decode(fields["base64"], validate=True)
    except (TypeError, ValueError):
        if len(objects) > len(binary):  # It is for another branch of a union.
            return None
        problem = "this isn't standard base64, with padding"
        raise Undecodable((*location, "base64"), problem) from None
    return bytearray(data) if BUILT_AS in binary[0] else data
