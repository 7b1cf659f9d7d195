"""Turns source on stdin into a .pyc file on stdout, which Python loads without a second look."""

import __future__

import ast
import importlib.util
import marshal
import sys

UNCHECKED_HASH = (1).to_bytes(4, "little") + bytes(8)

tree = ast.parse(sys.stdin.buffer.read(), sys.argv[1])
# The flag does what this import says, and spares every run the loading of the module.
tree.body = [node for node in tree.body if getattr(node, "module", None) != "__future__"]
code = compile(tree, sys.argv[1], "exec", __future__.annotations.compiler_flag, dont_inherit=True)
sys.stdout.buffer.write(importlib.util.MAGIC_NUMBER + UNCHECKED_HASH + marshal.dumps(code))
