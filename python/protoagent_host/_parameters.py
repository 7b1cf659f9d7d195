"""Decides what becomes of each parameter of a function, and makes values for them of a call."""

from __future__ import annotations

import functools
import inspect
import json
from inspect import Parameter
from typing import Any, Callable

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from . import _annotations, _crossing, _frameworks, _schemas
from ._annotations import Unresolved
from ._tool import Schema
from ._typed_dicts import Convert, UnreachableTypedDict, type_adapter
from ._types import Call, HostError

WHAT_CROSSES = (
    "A script can pass JSON data, bytes and DataFrames. "
    "Take one of those, or bind the parameter with `functools.partial`"
)


class Parameters:
    """A function's parameters. Each is set by a call, filled in, left alone, or refused here."""

    def __init__(self, label: str, function: Callable[..., Any], hints: dict[str, Any]) -> None:
        self._label = label
        self._hints = hints
        self.reserved = _annotations.bound_names(function)
        """The names that no call may set."""
        self._unbound = [
            parameter
            for parameter in _annotations.signature(function).parameters.values()
            if parameter.kind is not Parameter.VAR_POSITIONAL
            and parameter.name not in self.reserved
        ]
        self._take_call = [each.name for each in self._unbound if self._is_call(each)]
        self._settable = [each for each in self._unbound if each.name not in self._take_call]
        for parameter in self._settable:
            self._check_annotation(parameter)

        try:
            self._validator, schema = self._build(self._settable)
            is_sound = all(_schemas.takes_a_value(part, schema) for part in _offered(schema))
        except Exception:  # noqa: BLE001 (one parameter raises it again, under its name)
            is_sound = False
        if not is_sound:
            self._settable = [each for each in self._settable if self._check_type(each)]
            self._validator, schema = self._build(self._settable)
        settable = {each.name for each in self._settable}
        self.reserved.update(each.name for each in self._unbound if each.name not in settable)
        self._schema = _crossing.offer_bytes(schema)
        self._is_all_json = not _crossing.takes_more_than_json(self._schema)

    def schema(self) -> Schema:
        return _crossing.without_own_keywords(self._schema)

    def values(self, call: Call) -> tuple[list[Any], dict[str, Any]]:
        """What to call the function with, by position and by keyword."""
        sent = call.arguments
        decoded = sent if self._is_all_json else _crossing.decode(sent, self._schema)
        if decoded is sent:
            keywords = _validate(self._validator, decoded, is_json=True)
        else:
            keywords = self._validate_apart(sent, decoded)
        keywords.update(dict.fromkeys(self._take_call, call))
        by_position = [
            keywords.pop(each.name, each.default)
            for each in self._unbound
            if each.kind is Parameter.POSITIONAL_ONLY
        ]
        return by_position, keywords

    def _validate_apart(self, sent: dict[str, Any], decoded: dict[str, Any]) -> dict[str, Any]:
        """One by one, so that bytes in one argument don't change how another is read."""
        keywords = {}
        rest = dict(decoded)
        for parameter, validator, keys in self._validators_apart:
            if parameter.kind is Parameter.VAR_KEYWORD:
                keys = list(rest)
            own = {key: rest.pop(key) for key in keys if key in rest}
            is_json = all(own[key] is sent[key] for key in own)
            keywords.update(_validate(validator, own, is_json))
        return keywords

    @functools.cached_property
    def _validators_apart(self) -> list[tuple[Parameter, TypeAdapter[Any], list[str]]]:
        """Each parameter's validator, and its key in a call, which may be an alias."""
        built = [(each, *self._build([each])) for each in self._settable]
        return [
            (parameter, validator, list(schema.get("properties", ())))
            for parameter, validator, schema in built
        ]

    def _is_call(self, parameter: Parameter) -> bool:
        kinds = _annotations.alternatives(self._hints.get(parameter.name))
        return kinds == [Call] and parameter.kind is not Parameter.VAR_KEYWORD

    def _check_annotation(self, parameter: Parameter) -> None:
        annotation = self._hints.get(parameter.name)
        if reason := _frameworks.why_injected(annotation, parameter.default):
            message = f"can't register `{self._label}`: {_subject(parameter)}: {reason}"
            raise HostError(message, "tools")
        if isinstance(annotation, Unresolved):
            advice = _frameworks.advice_for_unresolved(annotation.source)
            raise self._unusable(parameter, f"{annotation.cause}. {advice}")

    def _check_type(self, parameter: Parameter) -> bool:
        """Whether a call can set it. One that none can is refused, unless it can be left out."""
        annotation = inspect.formatannotation(self._hints.get(parameter.name))
        problem = f"`{annotation}` can't cross from a script"
        try:
            _, schema = self._build([parameter])
        except UnreachableTypedDict as error:
            raise self._unusable(parameter, str(error)) from None
        except Exception as error:
            cause = str(error).partition("\n")[0].partition(". ")[0].rstrip(".")
            raise self._unusable(parameter, f"{problem} ({cause}). {WHAT_CROSSES}") from error
        if all(_schemas.takes_a_value(part, schema) for part in _offered(schema)):
            return True
        if schema.get("required"):
            raise self._unusable(parameter, f"{problem}. {WHAT_CROSSES}")
        # Pydantic works out a default such as `Field(...)`, so that one has to stay with it.
        return isinstance(parameter.default, FieldInfo)

    def _unusable(self, parameter: Parameter, problem: str) -> HostError:
        return unusable_annotations(self._label, f"{_subject(parameter)}: {problem}")

    def _build(self, parameters: list[Parameter]) -> tuple[TypeAdapter[Any], Schema]:
        """A validator that doesn't call the tool, whose own errors must not look like its."""
        hints = {each.name: self._hints.get(each.name, Any) for each in parameters}
        by_keyword = [
            each if each.kind is each.VAR_KEYWORD else each.replace(kind=Parameter.KEYWORD_ONLY)
            for each in parameters
        ]

        def build(convert: Convert) -> Callable[..., Any]:
            def arguments(**keywords: Any) -> dict[str, Any]:
                return {name: _read_through(name, value) for name, value in keywords.items()}

            annotations = {name: convert(hint) for name, hint in hints.items()}
            annotated = [each.replace(annotation=annotations[each.name]) for each in by_keyword]
            arguments.__signature__ = inspect.Signature(annotated)  # type: ignore[attr-defined]
            arguments.__annotations__ = annotations
            return arguments

        validator = type_adapter(build, _schemas.needs_own_classes(hints.values()))
        return validator, validator.json_schema(schema_generator=_schemas.ArgumentsGenerator)


def unusable_annotations(name: str, problem: object) -> HostError:
    return HostError(f"can't make a schema from the annotations of `{name}`: {problem}", "tools")


def _offered(schema: Schema) -> list[Any]:
    """The schema of each parameter."""
    return [*schema.get("properties", {}).values(), schema.get("additionalProperties")]


def _subject(parameter: Parameter) -> str:
    stars = "**" if parameter.kind is Parameter.VAR_KEYWORD else ""
    return f"parameter `{stars}{parameter.name}`"


def _validate(validator: TypeAdapter[Any], arguments: dict[str, Any], is_json: bool) -> Any:
    # A strict model takes a date or an enum's value only from JSON text, which can't hold bytes.
    # Being lax there lets little more through, since the host has checked each value's JSON type.
    if is_json:
        return validator.validate_json(json.dumps(arguments))
    return validator.validate_python(arguments, strict=False)


def _read_through(name: str, value: Any) -> Any:
    """Pydantic checks the items of an `Iterable` only as they are read, which is in the tool."""
    if type(value).__name__ != "ValidatorIterator":
        return value
    try:
        return iter(list(value))
    except ValidationError as error:
        fault = error.errors()[0]
        raise _crossing.Undecodable((name, *fault["loc"]), fault["msg"]) from None
