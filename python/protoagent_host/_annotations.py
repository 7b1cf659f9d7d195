"""Reads a function's parameters and annotations, and what the annotations hold at any depth."""

from __future__ import annotations

import collections.abc
import dataclasses
import functools
import inspect
import sys
import types
from collections.abc import Iterator, Mapping
from inspect import Parameter
from typing import Annotated, Any, Callable, ClassVar, ForwardRef, Literal, TypeVar, Union

import typing_extensions
from pydantic import BaseModel
from typing_extensions import get_args, get_origin, get_type_hints, is_typeddict

UNIONS = (Union, getattr(types, "UnionType", Union))
# A call can give no value for the arguments of these.
HOLD_NO_VALUES = (Literal, typing_extensions.Literal, ClassVar, type, collections.abc.Callable)

# From Python 3.14, reading annotations evaluates them, unless this is asked for.
UNEVALUATED: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    import annotationlib

    UNEVALUATED = {"annotation_format": annotationlib.Format.FORWARDREF}


@dataclasses.dataclass(frozen=True)
class Unresolved:
    """Stands for an annotation that can't be evaluated."""

    source: str
    cause: str


def innermost(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function inside any number of `functools.partial`."""
    while isinstance(function, functools.partial):
        function = function.func
    return function


def signature(function: Callable[..., Any]) -> inspect.Signature:
    if isinstance(function, functools.partial):
        # After `update_wrapper`, a partial would show the parameters that it binds by position.
        function = functools.partial(function.func, *function.args, **function.keywords)
    return inspect.signature(function, **UNEVALUATED)


def bound_names(function: Callable[..., Any]) -> set[str]:
    """The keywords that would replace, or clash with, what a `functools.partial` has bound."""
    names: set[str] = set()
    for layer in _layers(function):
        if isinstance(layer, functools.partial):
            first = list(signature(layer.func).parameters.values())[: len(layer.args)]
            names.update(each.name for each in first if each.kind is each.POSITIONAL_OR_KEYWORD)
            names.update(layer.keywords)
    return names


def type_hints(function: Callable[..., Any]) -> dict[str, Any]:
    """Each annotation, evaluated. One that can't be is `Unresolved`, and costs the rest nothing."""
    *_, inner = _layers(function)
    if inspect.isclass(inner):
        raise TypeError("it is a class, not a function")
    annotated = inner if inspect.isroutine(inner) else type(inner).__call__
    try:
        return get_type_hints(annotated, include_extras=True)
    except Exception:  # noqa: BLE001 (an annotation is any expression)
        annotated = inspect.unwrap(annotated)

    written = signature(getattr(annotated, "__func__", annotated))
    annotations = {name: each.annotation for name, each in written.parameters.items()}
    annotations["return"] = written.return_annotation
    module_names = getattr(annotated, "__globals__", {})
    own_names = {each.__name__: each for each in getattr(annotated, "__type_params__", ())}
    return {
        name: _evaluate(annotation, module_names, own_names)
        for name, annotation in annotations.items()
        if annotation is not Parameter.empty
    }


def alternatives(annotation: Any) -> list[Any]:
    """The types of a union, or the one type, without `Annotated`, aliases and `None`."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return alternatives(get_args(annotation)[0])
    if origin in UNIONS:
        return [each for branch in get_args(annotation) for each in alternatives(branch)]
    if _is_alias(annotation):
        return alternatives(annotation.__value__)
    return [] if annotation is type(None) else [annotation]


def parts(annotation: Any) -> Iterator[tuple[str, Any]]:
    """Each type, marker and field's default in an annotation, with the fields that lead to it."""
    pending: collections.deque[tuple[str, Any, Any]] = collections.deque([("", annotation, None)])
    seen = {}  # It keeps each part alive, so that no other can take its id.
    while pending:
        path, part, owner = pending.popleft()
        # Python leaves some names unresolved, as in `list["Node"]` before 3.11.
        is_name = isinstance(part, (str, ForwardRef))
        key = (str(part), id(owner)) if is_name else id(part)
        if key in seen:
            continue
        seen[key] = part
        if is_name:
            if owner is not None:
                pending.append((path, _evaluate_in(owner, part), owner))
            continue
        yield path, part

        if get_origin(part) is Annotated:
            for marker in get_args(part)[1:]:
                yield path, marker
        inner_owner = part if _is_alias(part) else owner
        pending.extend((path, inner, inner_owner) for inner in _inner_types(part))
        for name, kind, markers in _fields(part):
            pending.append((f"{path}.{name}", kind, part))
            for marker in markers:
                yield f"{path}.{name}", marker


def _layers(function: Any) -> Iterator[Any]:
    """The function, and each one inside it, through partials and `functools.wraps`."""
    while True:
        function = inspect.unwrap(function, stop=lambda each: isinstance(each, functools.partial))
        yield function
        if not isinstance(function, functools.partial):
            return
        function = function.func


def _evaluate(annotation: Any, module_names: dict[str, Any], own_names: Mapping[str, Any]) -> Any:
    def holder() -> None: ...

    holder.__annotations__ = {"value": annotation}
    try:
        return get_type_hints(holder, module_names, dict(own_names), include_extras=True)["value"]
    except Exception as error:  # noqa: BLE001 (an annotation is any expression)
        return Unresolved(str(annotation), str(error))


def _evaluate_in(owner: Any, annotation: Any) -> Any:
    module_names = getattr(sys.modules.get(owner.__module__), "__dict__", {})
    return _evaluate(annotation, module_names, {owner.__name__: owner})


def _is_alias(annotation: object) -> bool:
    """`typing` and `typing_extensions` may each have a class for `type X = ...`."""
    return type(annotation).__name__ == "TypeAliasType"


def _inner_types(annotation: Any) -> list[Any]:
    origin = get_origin(annotation)
    if origin in HOLD_NO_VALUES:
        return []
    if origin is Annotated:
        return [get_args(annotation)[0]]
    if origin is not None:
        return [origin, *get_args(annotation)]
    if _is_alias(annotation):
        return [annotation.__value__]
    if isinstance(annotation, TypeVar):
        default = getattr(annotation, "__default__", None)
        return [annotation.__bound__, *annotation.__constraints__, default]
    if isinstance(annotation, dataclasses.InitVar):
        return [annotation.type]
    if is_typeddict(annotation):  # Its bases aren't in its `__mro__`.
        return list(getattr(annotation, "__orig_bases__", ()))
    return [annotation.__supertype__] if hasattr(annotation, "__supertype__") else []


def _fields(kind: Any) -> list[tuple[str, Any, list[Any]]]:
    """The name, the type, and the markers and default, of each field that a call could set."""
    if not isinstance(kind, type) or get_origin(kind) is not None:
        return []
    if issubclass(kind, BaseModel):
        return [
            (name, field.annotation, [*field.metadata, field.default])
            for name, field in kind.model_fields.items()
        ]
    if dataclasses.is_dataclass(kind):
        declared = kind.__dataclass_fields__.values()
        defaults = {field.name: field.default for field in declared}
    elif is_typeddict(kind):
        defaults = dict.fromkeys(_written_annotations(kind))
    elif issubclass(kind, tuple) and hasattr(kind, "_fields"):
        defaults = {**dict.fromkeys(kind._fields), **getattr(kind, "_field_defaults", {})}
    else:
        return []

    field_types = {}
    for base in reversed(kind.__mro__):
        for name, annotation in _written_annotations(base).items():
            field_types[name] = _evaluate_in(base, annotation)
    return [(name, field_types.get(name), [default]) for name, default in defaults.items()]


def _written_annotations(kind: type) -> dict[str, Any]:
    if sys.version_info >= (3, 14):
        return annotationlib.get_annotations(kind, format=annotationlib.Format.FORWARDREF)
    written = vars(kind).get("__annotations__")
    return written if isinstance(written, dict) else {}
