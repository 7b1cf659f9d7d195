"""Has pydantic write the JSON Schema of an annotation, also for bytes, tables and images."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaWarningKind

from . import _annotations, _images, _tables
from ._crossing import BUILT_AS
from ._tool import Schema

# The schema of `type[X]`, for which JSON has no value.
NOTHING: Schema = {"not": {}}


class SchemaGenerator(GenerateJsonSchema):
    def render_warning_message(self, kind: JsonSchemaWarningKind, detail: str) -> None:
        """A default that isn't JSON is left out of the schema, which is no cause for a warning."""

    def field_title_should_be_set(self, schema: object) -> bool:
        """Such a title only repeats the name, at the cost of the model's tokens."""
        return False


class ArgumentsGenerator(SchemaGenerator):
    """For a function's own parameters, whose values `_crossing.decode` helps to build."""

    def bytes_schema(self, schema: Any) -> Schema:
        # Pydantic goes by how a model writes bytes, which may not be how it reads them.
        read_as = getattr(self._config, "val_json_bytes", "utf8")
        formats = {"utf8": "binary", "base64": "base64url"}
        return {**super().bytes_schema(schema), "format": formats.get(read_as, read_as)}

    def is_instance_schema(self, schema: Any) -> Schema:
        if schema["cls"] is bytearray:
            return {"type": "string", "format": "binary", BUILT_AS: "bytearray"}
        if library := _tables.library_of(schema["cls"]):
            return {**_rows(), BUILT_AS: library}
        return super().is_instance_schema(schema)

    def is_subclass_schema(self, schema: Any) -> Schema:
        return dict(NOTHING)


class ResultGenerator(SchemaGenerator):
    def is_instance_schema(self, schema: Any) -> Schema:
        kind = schema["cls"]
        if kind in (bytearray, memoryview):
            return {"type": "string", "format": "binary"}
        if _tables.library_of(kind):
            return _rows()
        if _images.is_opaque_class(kind):
            return {"type": "string"}
        if _tables.is_array_class(kind):
            return {}
        return super().is_instance_schema(schema)


def needs_own_classes(annotations: Iterable[Any]) -> bool:
    """Whether these hold a class that has a schema here, though pydantic doesn't know it."""
    return any(
        part is bytearray
        or part is memoryview
        or _tables.is_array_class(part)
        or _images.is_opaque_class(part)
        for annotation in annotations
        for _, part in _annotations.parts(annotation)
    )


def takes_a_value(schema: Any, root: Schema, followed: tuple[str, ...] = ()) -> bool:
    """Whether a call could pass anything here but an empty container."""
    if not isinstance(schema, dict):
        return True
    if schema.get("not") == NOTHING["not"]:
        return False
    if (reference := schema.get("$ref")) and reference not in followed:
        definition = root.get("$defs", {}).get(reference.rpartition("/")[2])
        return takes_a_value(definition, root, (*followed, reference))

    needed = [schema.get("properties", {}).get(name) for name in schema.get("required", ())]
    needed += [schema.get("items"), *schema.get("prefixItems", ()), *schema.get("allOf", ())]
    if "properties" not in schema:
        needed.append(schema.get("additionalProperties"))
    branches = schema["anyOf"] if "anyOf" in schema else schema.get("oneOf", [True])
    has_a_branch = any(takes_a_value(branch, root, followed) for branch in branches)
    return has_a_branch and all(takes_a_value(part, root, followed) for part in needed)


def _rows() -> Schema:
    return {"type": "array", "items": {"type": "object"}}
