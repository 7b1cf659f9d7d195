"""Prints what each name and position means in each stub named, as a line of JSON."""

import importlib.util
import inspect
import json
import sys
import typing


def add_places(hint, place, places):
    if typing.is_typeddict(hint):
        keys = hint.__annotations__
        if "tag" in keys:
            place += "#" + typing.get_args(keys["tag"])[0]
        places.setdefault(hint, []).append(place)
        for key, inner in keys.items():
            add_places(inner, f"{place}/{key}", places)
    elif typing.get_origin(hint) is not typing.Literal:
        for inner in typing.get_args(hint):
            add_places(inner, place + ("/*" if typing.get_origin(hint) is list else ""), places)


def meanings(stub):
    fixed, places = {}, {}
    for tool, function in stub._FUNCTIONS.items():
        fixed[f"function {function.__name__}"] = tool
        fixed[f"{tool}: function"] = function.__name__
        hints = typing.get_type_hints(function)
        add_places(hints["return"], f"{tool}/result", places)
        for position, parameter in enumerate(inspect.signature(function).parameters.values()):
            if parameter.kind == parameter.VAR_KEYWORD:
                continue
            key = stub._SPELLINGS.get(tool, {}).get(parameter.name, parameter.name)
            fixed[f"{tool}: name {parameter.name}"] = key
            fixed[f"{tool}: key {key}"] = parameter.name
            if parameter.kind == parameter.POSITIONAL_OR_KEYWORD:
                fixed[f"{tool}: position {position}"] = key
            add_places(hints[parameter.name], f"{tool}/{key}", places)
    names = [name for name in stub.__all__ if getattr(stub, name) is stub._Shape]
    types = {name: places.get(stub._RealTypes.load().named(name), []) for name in names}
    return {"fixed": fixed, "types": types}


for path in sys.argv[1:]:
    spec = importlib.util.spec_from_file_location("protoagent_tools", path)
    stub = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(stub)
    print(json.dumps(meanings(stub)))
