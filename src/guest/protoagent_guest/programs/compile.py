"""Compiles modules to .pyc files that Python loads without looking for their source.

Reads {"name.py": "source", ...}. Writes the .pyc of each, in that order, after its length as 4
little-endian bytes.
"""

import __future__

import ast
import importlib.util
import json
import marshal
import sys

# A .pyc's flags and source hash (PEP 552). The hash is never checked, so it is left empty.
UNCHECKED_HASH = (1).to_bytes(4, "little") + bytes(8)


def is_future_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.ImportFrom) and node.module == "__future__"


def bytecode(name: str, source: str) -> bytes:
    tree = ast.parse(source, name)
    # The flag does what `from __future__ import annotations` says, and spares every run the
    # loading of that module.
    tree.body = [node for node in tree.body if not is_future_import(node)]
    code = compile(tree, name, "exec", __future__.annotations.compiler_flag, dont_inherit=True)
    return importlib.util.MAGIC_NUMBER + UNCHECKED_HASH + marshal.dumps(code)


def main() -> None:
    for name, source in json.load(sys.stdin.buffer).items():
        pyc = bytecode(name, source)
        sys.stdout.buffer.write(len(pyc).to_bytes(4, "little") + pyc)


if __name__ == "__main__":
    main()
