"""Finds bytecode in the host's cache for installed modules that have none of their own.

An entry holds the source that it was compiled from, so none can be stale.
`programs/cache_bytecode.py` writes them.
"""

from __future__ import annotations

import marshal
import sys
from importlib.machinery import SourceFileLoader
from os import sep, stat
from types import CodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The `-X` option that names the folder.
FOLDER_OPTION = "protoagent_bytecode"
# The host takes no more. What is left over is reported by a later run.
MAX_REPORTED = 4096
CHECKSUM_SIZE = 4
MAX_ENTRY_SIZE = 64 << 20

uncached: list[str] = []


def install() -> None:
    """Called once, before any script."""
    folder = sys._xoptions.get(FOLDER_OPTION)
    if not folder:
        return
    loader_class: Any = SourceFileLoader
    compile_source = loader_class.source_to_code

    # Python calls this only for a module that has no usable bytecode of its own.
    def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> Any:
        is_plain_import = isinstance(data, bytes) and isinstance(path, str) and not options
        if is_plain_import and (cached := load(folder, data, path)):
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


def checksum(content: bytes) -> bytes:
    # This runs inside an import. Unlike `hashlib`, the module has no source to bring us back here.
    import binascii

    return binascii.crc32(content).to_bytes(CHECKSUM_SIZE, "big")


def load(folder: str, source: bytes, source_path: str) -> CodeType | None:
    entry = f"{folder}{sep}{checksum(source).hex()}-{len(source)}"
    try:
        # A pipe or a device, which could be read for ever, has no size.
        if not CHECKSUM_SIZE < stat(entry).st_size <= MAX_ENTRY_SIZE:
            return None
        with open(entry, "rb", buffering=0) as file:
            expected = file.read(CHECKSUM_SIZE)
            content = file.read()
    except OSError:
        return None
    if checksum(content) != expected:
        return None  # Damaged bytecode could crash every run.
    compiled_from, code = marshal.loads(content)
    # One entry serves every copy of its source.
    return with_file_name(code, source_path) if compiled_from == source else None


def with_file_name(code: CodeType, name: str) -> CodeType:
    if code.co_filename == name:
        return code
    constants = tuple(
        with_file_name(constant, name) if isinstance(constant, CodeType) else constant
        for constant in code.co_consts
    )
    return code.replace(co_filename=name, co_consts=constants)
