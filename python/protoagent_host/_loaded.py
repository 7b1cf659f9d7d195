"""Looks into optional libraries that the program has imported, and never imports one."""

import sys
from typing import Any


def loaded(module: str, name: str) -> Any:
    """A name from a module that the program has imported, or else None."""
    return getattr(sys.modules.get(module), name, None)


def is_instance(value: object, module: str, name: str) -> bool:
    kind = loaded(module, name)
    return kind is not None and isinstance(value, kind)
