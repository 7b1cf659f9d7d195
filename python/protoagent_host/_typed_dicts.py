"""Lets pydantic read annotations that hold a `typing.TypedDict`, which it refuses before 3.12.

It is shown stand-ins: a `typing_extensions.TypedDict` for each typed dict, and a subclass with
new annotations for each dataclass and named tuple. The caller's classes are then put back in the
finished schema, so a tool never meets a stand-in. The caller's classes are never changed.
"""

from __future__ import annotations

import copy
import dataclasses
import inspect
import types
from typing import Annotated, Any, Callable, Generic, Literal, NewType, Union

import typing_extensions
from pydantic import ConfigDict, PydanticUserError, TypeAdapter
from pydantic.dataclasses import is_pydantic_dataclass
from typing_extensions import TypeAliasType, get_args, get_origin, get_type_hints, is_typeddict

Convert = Callable[[Any], Any]

REFUSED_TYPED_DICT = "typed-dict-version"
UNION_TYPE = getattr(types, "UnionType", Union)  # `A | B`, from Python 3.10.


class UnreachableTypedDict(TypeError):
    def __init__(self) -> None:
        super().__init__(
            "before Python 3.12, pydantic can't read a `typing.TypedDict` in this place: "
            "import `TypedDict` from `typing_extensions` instead"
        )


def type_adapter(build: Callable[[Convert], Any], any_class: bool = False) -> TypeAdapter[Any]:
    """An adapter for the type or function that `build` returns.

    `build` must pass each annotation that it uses through the function that it is given.
    With `any_class`, a class that pydantic doesn't know takes its own instances.
    """

    def adapt(built: Any) -> TypeAdapter[Any]:
        if not any_class:
            return TypeAdapter(built)
        # Pydantic refuses a config for a dataclass or a typed dict, but not for a new name of one.
        new_type: Any = NewType
        named: Any = built if inspect.isfunction(built) else new_type("Named", built)
        return TypeAdapter(named, config=ConfigDict(arbitrary_types_allowed=True))

    try:
        return adapt(build(lambda annotation: annotation))
    except PydanticUserError as error:
        if error.code != REFUSED_TYPED_DICT:
            raise

    stand_ins = StandIns()
    try:
        schema = adapt(build(stand_ins.convert)).core_schema
    except PydanticUserError as error:
        if error.code == REFUSED_TYPED_DICT:
            raise UnreachableTypedDict from None
        raise
    stand_ins.restore_classes(schema)

    class Restored:
        @classmethod
        def __get_pydantic_core_schema__(cls, source: object, handler: object) -> object:
            return schema

    return TypeAdapter(Restored)


class StandIns:
    """The stand-ins for one schema's classes."""

    def __init__(self) -> None:
        self._by_original: dict[type, Any] = {}

    def convert(self, annotation: Any) -> Any:
        """The annotation, with a stand-in for each class that may hold a typed dict."""
        return self._convert(annotation, ())

    def restore_classes(self, schema: object) -> None:
        """Replaces each stand-in in a core schema with its original, in place."""
        originals = {id(stand_in): original for original, stand_in in self._by_original.items()}
        pending = [schema]
        seen = set()
        while pending:
            part = pending.pop()
            if id(part) in seen:
                continue
            seen.add(id(part))
            if isinstance(part, (list, tuple)):
                pending.extend(part)
            elif isinstance(part, dict):
                for key, value in part.items():
                    if id(value) in originals:
                        part[key] = originals[id(value)]
                    else:
                        pending.append(value)

    def _convert(self, annotation: Any, owners: tuple[type, ...]) -> Any:
        """`owners` are the classes whose fields led here, outermost first."""
        if isinstance(annotation, str) and owners:
            # Before Python 3.11, `get_type_hints` leaves the name in `list["Node"]` unresolved.
            holder = type("Holder", (), {"__module__": owners[-1].__module__})
            holder.__annotations__ = {"value": annotation}
            return self._convert(_field_types(holder, owners)["value"], owners)
        if get_origin(annotation) is not None:
            return self._convert_generic(annotation, owners)
        if isinstance(annotation, TypeAliasType):
            alias: Any = TypeAliasType  # Type checkers allow only a literal name.
            value = self._convert(annotation.__value__, ())
            return alias(annotation.__name__, value, type_params=annotation.__type_params__)
        if hasattr(annotation, "__supertype__"):  # A `NewType`.
            return self._convert(annotation.__supertype__, owners)
        if isinstance(annotation, type) and _has_plain_fields(annotation):
            return self._stand_in(annotation, owners)
        return annotation

    def _convert_generic(self, annotation: Any, owners: tuple[type, ...]) -> Any:
        origin: Any = get_origin(annotation)
        arguments = get_args(annotation)
        if origin in (Literal, typing_extensions.Literal):
            return annotation
        if origin is Annotated:
            return origin[(self._convert(arguments[0], owners), *arguments[1:])]

        new_origin = self._convert(origin, owners)
        new_arguments = tuple(self._convert(argument, owners) for argument in arguments)
        if new_origin is origin and new_arguments == arguments:
            return annotation
        if origin is UNION_TYPE:
            new_origin = Union
        # `NotRequired` and its like refuse a tuple.
        return new_origin[new_arguments[0] if len(new_arguments) == 1 else new_arguments]

    def _stand_in(self, original: type, owners: tuple[type, ...]) -> Any:
        if original in self._by_original:
            return self._by_original[original]
        # Recorded before its fields are read, since they may refer back to it.
        stand_in = _typed_dict_like(original) if is_typeddict(original) else _subclass(original)
        self._by_original[original] = stand_in

        owners = (*owners, original)
        field_types = {}
        for name, annotation in _field_types(original, owners).items():
            field_types[name] = self._convert(annotation, owners)
        if dataclasses.is_dataclass(original):
            _redeclare_fields(stand_in, field_types)
        else:
            stand_in.__annotations__ = field_types
        return stand_in


def _has_plain_fields(kind: type) -> bool:
    """Whether pydantic would build this class's schema from the annotations of its fields."""
    if hasattr(kind, "__get_pydantic_core_schema__") or is_pydantic_dataclass(kind):
        return False
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    return is_typeddict(kind) or dataclasses.is_dataclass(kind) or is_named_tuple


def _field_types(kind: type, owners: tuple[type, ...]) -> dict[str, Any]:
    # A class that a function defines isn't in its module, but may refer to itself.
    names = {owner.__name__: owner for owner in owners}
    return get_type_hints(kind, localns=names, include_extras=True)


def _typed_dict_like(original: type) -> Any:
    """A typed dict with the original's docstring, settings, validators and required keys."""
    bases: list[Any] = [typing_extensions.TypedDict]
    if parameters := getattr(original, "__parameters__", ()):
        bases.append(Generic[parameters])  # type: ignore[index]
    stand_in = types.new_class(original.__name__, tuple(bases))
    stand_in.__qualname__ = original.__qualname__
    for name, value in vars(original).items():
        if name not in ("__dict__", "__weakref__"):
            setattr(stand_in, name, value)
    return stand_in


def _subclass(original: Any) -> Any:
    parameters = getattr(original, "__parameters__", ())
    base = original[parameters] if parameters else original
    names = {"__module__": original.__module__, "__qualname__": original.__qualname__}
    return types.new_class(original.__name__, (base,), exec_body=lambda body: body.update(names))


def _redeclare_fields(subclass: Any, field_types: dict[str, Any]) -> None:
    """Makes a dataclass's subclass a dataclass with the same fields, of these types."""
    fields = dataclasses.fields(subclass)
    subclass.__annotations__ = {field.name: field_types[field.name] for field in fields}

    def declare(frozen: bool) -> None:
        for field in fields:
            setattr(subclass, field.name, copy.copy(field))
        # Nothing makes an instance of it, so it needs no `__init__`.
        dataclasses.dataclass(init=False, frozen=frozen)(subclass)

    try:
        declare(frozen=False)
    except TypeError:  # Its base is frozen, which `dataclasses` has no public way to ask.
        declare(frozen=True)
