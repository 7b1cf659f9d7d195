"""Compiles source files into the cache, and runs none: cache_bytecode FOLDER SECONDS BYTES.

Reads a list of paths. It starts on no file after SECONDS, or once it has written BYTES.
`bytecode.py` finds the entries by the same names.
"""

from __future__ import annotations

import binascii
import json
import marshal
import os
import sys
import time
import warnings

CHECKSUM_SIZE = 4
MAX_ENTRY_SIZE = 64 << 20


def checksum(content: bytes) -> bytes:
    return binascii.crc32(content).to_bytes(CHECKSUM_SIZE, "big")


def is_cached(entry: str, source: bytes) -> bool:
    try:
        # A pipe or a device, which could be read for ever, has no size.
        if not CHECKSUM_SIZE < os.stat(entry).st_size <= MAX_ENTRY_SIZE:
            return False
        with open(entry, "rb") as file:
            expected = file.read(CHECKSUM_SIZE)
            content = file.read()
    except OSError:
        return False
    return checksum(content) == expected and marshal.loads(content)[0] == source


def cache(path: str, folder: str) -> int:
    """Returns how many bytes it wrote."""
    try:
        with open(path, "rb") as file:
            source = file.read()
        entry = os.path.join(folder, f"{checksum(source).hex()}-{len(source)}")
        if is_cached(entry, source):
            return 0
        content = marshal.dumps((source, compile(source, path, "exec", dont_inherit=True)))
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return 0
    if os.path.isdir(entry):
        import shutil

        shutil.rmtree(entry, ignore_errors=True)
    # Other hosts read and write here too, so an entry appears whole or not at all.
    partial = f"{entry}.{os.urandom(8).hex()}"
    with open(partial, "xb") as output:
        output.write(checksum(content) + content)
    os.replace(partial, entry)
    return len(content)


def main() -> None:
    folder, seconds, size = sys.argv[1:]
    deadline = time.monotonic() + float(seconds)
    room = int(size)
    warnings.simplefilter("ignore")
    for path in json.load(sys.stdin.buffer):
        if room <= 0 or time.monotonic() >= deadline:
            break
        room -= cache(path, folder)


if __name__ == "__main__":
    main()
