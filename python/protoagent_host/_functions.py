"""Makes a tool of a typed function, with pydantic."""

from __future__ import annotations

import functools
import inspect
import logging
from collections.abc import Iterable, Mapping
from typing import Any, Callable

from pydantic import PydanticUndefinedAnnotation, PydanticUserError, ValidationError
from pydantic_core import SchemaError, SchemaSerializer

from . import _annotations, _crossing, _docstrings, _images, _json_data, _schemas
from ._annotations import Unresolved, type_hints
from ._callbacks import Rejection
from ._jobs import is_async
from ._parameters import Parameters, unusable_annotations
from ._tool import Schema, Tool
from ._typed_dicts import UnreachableTypedDict, type_adapter
from ._types import Call, ToolError, WithBlocks

NO_SCHEMA = (PydanticUserError, PydanticUndefinedAnnotation, SchemaError, NameError)


def to_tool(function: Callable[..., Any]) -> Tool:
    inner = _annotations.innermost(function)
    name = getattr(inner, "__name__", None)
    label = name or type(inner).__name__
    try:
        hints = type_hints(function)
        parameters = Parameters(label, function, hints)
    except (*NO_SCHEMA, TypeError, ValueError) as error:
        raise unusable_annotations(label, error) from None

    def invoke(call: Call) -> Any:
        refuse_reserved(call, parameters.reserved)
        try:
            by_position, keywords = parameters.values(call)
        except (ValidationError, _crossing.Undecodable) as error:
            raise argument_error(call.tool, error.errors()) from None
        except ToolError as error:
            raise Rejection(str(error), error.kind) from error
        except Exception as error:  # Pydantic passes on all but a validator's `ValueError`.
            raise Rejection(f"{call.tool}: {type(error).__name__}: {error}") from error
        return function(*by_position, **keywords)

    async def invoke_async(call: Call) -> Any:
        return await invoke(call)

    returns, dump = result_schema(label, hints)
    schema = parameters.schema()
    description = _docstrings.move_into_schema(inspect.getdoc(inner), schema)
    handler = invoke_async if is_async(function) else invoke
    return Tool(name, description, schema, handler, returns, dump)


def result_schema(name: str, hints: dict[str, Any]) -> tuple[Schema | None, Callable[[Any], Any]]:
    """The result's schema, if it has one, and the function that makes JSON data to match."""
    annotation = hints.get("return", Any)
    if isinstance(annotation, Unresolved):
        return _untyped(name, annotation.cause)
    try:
        any_class = _schemas.needs_own_classes([annotation])
        adapter = type_adapter(lambda convert: convert(annotation), any_class)
        schema = adapter.json_schema(
            mode="serialization", schema_generator=_schemas.ResultGenerator
        )
    except UnreachableTypedDict as error:
        raise unusable_annotations(name, error) from None
    except NO_SCHEMA as error:
        return _untyped(name, str(error).splitlines()[0])
    if not schema:
        return None, functools.partial(_dump, None)
    return _crossing.offer_bytes(schema), functools.partial(_dump, adapter.serializer)


def argument_error(tool: str, faults: Iterable[Mapping[str, Any]]) -> Rejection:
    """Pydantic's faults, laid out as the host lays out a schema's."""
    problems = []
    for fault in faults:
        steps = [f"[{step}]" if isinstance(step, int) else f".{step}" for step in fault["loc"]]
        path = "".join(steps).removeprefix(".")
        problems.append(f"`{path}`: {fault['msg']}" if path else fault["msg"])
    return Rejection(f"{tool}: " + "\n  ".join(problems), "arguments")


def refuse_reserved(call: Call, reserved: set[str]) -> None:
    """Refuses arguments that the host sets, which a schema that takes extra ones lets through."""
    if taken := sorted(reserved.intersection(call.arguments)):
        raise Rejection(f"{call.tool}: `{taken[0]}` is set by the host, not by a call", "arguments")


def _untyped(name: str, cause: str) -> tuple[None, Callable[[Any], Any]]:
    logging.getLogger("protoagent_host").warning("`%s` has an untyped result: %s", name, cause)
    return None, functools.partial(_dump, None)


def _dump(serializer: SchemaSerializer | None, result: Any) -> Any:
    """The result as JSON data, with its images beside it if it has any."""
    blocks = _images.described_blocks(result)
    # By id, since pydantic may meet an image more than once. Each is kept, so its id stays its own.
    seen: dict[int, tuple[object, str]] = {}

    def fallback(value: Any) -> Any:
        if not _images.is_opaque_class(type(value)):
            return _json_data.unknown_to_json(value)
        if id(value) not in seen:
            blocks.append(_images.opaque_block(value))
            seen[id(value)] = value, f"[an image, in .blocks[{len(blocks) - 1}] of the result]"
        return seen[id(value)][1]

    data = _json_data.dump(result, serializer, fallback)
    return WithBlocks(data, blocks) if blocks else data
