"""Finds bytecode in the host's cache for installed modules that have none of their own.

An entry is named for the source that it was compiled from, so none can be stale.
`programs/cache_bytecode.py` writes them.
"""

from __future__ import annotations

import _imp
import marshal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

# The `-X` option that names the folder.
FOLDER_OPTION = "protoagent_bytecode"
# The host takes no more. What is left over is reported by a later run.
MAX_REPORTED = 4096
CHECKSUM_SIZE = 8

uncached: list[str] = []


def install() -> None:
    """Called once, before any script."""
    folder = sys._xoptions.get(FOLDER_OPTION)
    if not folder:
        return
    # `importlib.machinery` has the same class, but every run would pay for importing it.
    loader_class = sys.modules["_frozen_importlib_external"].SourceFileLoader
    compile_source = loader_class.source_to_code

    # Python calls this only for a module that has no usable bytecode of its own.
    def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> Any:
        is_plain_import = isinstance(data, bytes) and isinstance(path, str) and not options
        if is_plain_import and (cached := load(f"{folder}/{entry_name(data)}", path)):
            return cached
        code = compile_source(loader, data, path, *more, **options)
        # A name that isn't printable may not be Unicode, which a message to the host must be.
        if is_plain_import and path.isprintable() and len(uncached) < MAX_REPORTED:
            uncached.append(path)
        return code

    # Python leaves the frames of this file name out of a module's `SyntaxError`.
    import_machinery = compile_source.__code__.co_filename
    source_to_code.__code__ = source_to_code.__code__.replace(co_filename=import_machinery)
    loader_class.source_to_code = source_to_code


def take_uncached() -> list[str]:
    """The source files that had to be compiled since the last call."""
    taken = uncached[:]
    # Another thread may have added one meanwhile.
    del uncached[: len(taken)]
    return taken


def entry_name(source: bytes) -> str:
    """By the hash that Python checks its own bytecode with (PEP 552)."""
    return f"{_imp.source_hash(0, source).hex()}-{len(source)}"


def load(entry: str, source_path: str) -> CodeType | None:
    try:
        with open(entry, "rb", buffering=0) as file:
            checksum = file.read(CHECKSUM_SIZE)
            content = file.read()
    except OSError:
        return None
    if checksum != _imp.source_hash(0, content):
        return None  # Damaged bytecode could crash every run.
    code: CodeType = marshal.loads(content)
    # One entry serves every copy of its source.
    _imp._fix_co_filename(code, source_path)  # type: ignore[attr-defined]
    return code
