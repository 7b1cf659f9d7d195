"""Makes a tool of a typed function, with pydantic."""

from __future__ import annotations

import functools
import inspect
import json
import logging
from collections.abc import Iterable, Mapping
from inspect import Parameter
from typing import Any, Callable

from pydantic import PydanticUndefinedAnnotation, PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaWarningKind
from typing_extensions import get_type_hints

from . import _docstrings
from ._jobs import is_async
from ._operation import Rejection
from ._tool import Schema, Tool, dump_any
from ._typed_dicts import Convert, UnreachableTypedDict, type_adapter
from ._types import Call, HostError

NO_SCHEMA = (PydanticUserError, PydanticUndefinedAnnotation)


class SchemaGenerator(GenerateJsonSchema):
    def render_warning_message(self, kind: JsonSchemaWarningKind, detail: str) -> None:
        """A default that isn't JSON is left out of the schema, which is no cause for a warning."""

    def field_title_should_be_set(self, schema: object) -> bool:
        """Such a title only repeats the name, at the cost of the model's tokens."""
        return False


def to_tool(function: Callable[..., Any]) -> Tool:
    inner = innermost(function)
    name = getattr(inner, "__name__", None)
    label = name or type(inner).__name__
    try:
        declared = _settable_parameters(function)
        hints = type_hints(function)
        validator = _arguments_validator(declared, hints)
        parameters = validator.json_schema(schema_generator=SchemaGenerator)
    except (*NO_SCHEMA, NameError, TypeError, ValueError) as error:
        raise _unusable_annotations(label, error) from None
    positional = [each.name for each in declared if each.kind is Parameter.POSITIONAL_ONLY]
    bound = bound_keywords(function)

    def invoke(call: Call) -> Any:
        refuse_reserved(call, bound)
        try:
            # From JSON text, since a strict model takes a date or an enum's value only that way.
            arguments = validator.validate_json(json.dumps(call.arguments))
        except ValidationError as error:
            raise argument_error(call.tool, error.errors()) from None
        by_position = [arguments.pop(name) for name in positional]
        return function(*by_position, **arguments)

    async def invoke_async(call: Call) -> Any:
        return await invoke(call)

    returns, dump = result_schema(label, hints)
    description = _docstrings.move_into_schema(inspect.getdoc(inner), parameters)
    handler = invoke_async if is_async(function) else invoke
    return Tool(name, description, parameters, handler, returns, dump)


def innermost(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function inside any number of `functools.partial`."""
    while isinstance(function, functools.partial):
        function = function.func
    return function


def type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    inner = inspect.unwrap(innermost(function))
    if inspect.isclass(inner):
        raise TypeError("it is a class, not a function")
    annotated = inner if inspect.isroutine(inner) else type(inner).__call__
    return get_type_hints(annotated, include_extras=True)


def result_schema(name: str, hints: dict[str, Any]) -> tuple[Schema | None, Callable[[Any], Any]]:
    """The result's schema, if it has one, and the function that makes JSON data to match."""
    try:
        adapter = type_adapter(lambda convert: convert(hints.get("return", Any)))
        schema = adapter.json_schema(mode="serialization", schema_generator=SchemaGenerator)
    except UnreachableTypedDict as error:
        raise _unusable_annotations(name, error) from None
    except (*NO_SCHEMA, NameError) as error:
        cause = str(error).splitlines()[0]
        logging.getLogger("protoagent_host").warning("`%s` has an untyped result: %s", name, cause)
        return None, dump_any
    if not schema:
        return None, dump_any
    dump = functools.partial(adapter.dump_python, mode="json", by_alias=True, warnings=False)
    return schema, dump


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


def bound_keywords(function: Callable[..., Any]) -> set[str]:
    if not isinstance(function, functools.partial):
        return set()
    return {*function.keywords, *bound_keywords(function.func)}


def _settable_parameters(function: Callable[..., Any]) -> list[Parameter]:
    """The parameters that a call can set. What a partial has bound stays out of reach."""
    bound = bound_keywords(function)
    return [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind is not Parameter.VAR_POSITIONAL and parameter.name not in bound
    ]


def _arguments_validator(parameters: list[Parameter], hints: dict[str, Any]) -> TypeAdapter[Any]:
    """Validates arguments without calling the tool, whose own errors must not look like theirs."""
    by_keyword = [
        each if each.kind is Parameter.VAR_KEYWORD else each.replace(kind=Parameter.KEYWORD_ONLY)
        for each in parameters
    ]

    def build(convert: Convert) -> Callable[..., Any]:
        def arguments(**keywords: Any) -> dict[str, Any]:
            return keywords

        annotations = {each.name: convert(hints.get(each.name, Any)) for each in parameters}
        annotated = [each.replace(annotation=annotations[each.name]) for each in by_keyword]
        arguments.__signature__ = inspect.Signature(annotated)  # type: ignore[attr-defined]
        arguments.__annotations__ = annotations
        return arguments

    return type_adapter(build)


def _unusable_annotations(name: str, error: Exception) -> HostError:
    return HostError(f"can't make a schema from the annotations of `{name}`: {error}")
