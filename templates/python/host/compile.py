"""Turns source on stdin into a .pyc file on stdout, which Python loads without a second look."""

import importlib.util
import marshal
import sys

UNCHECKED_HASH = (1).to_bytes(4, "little") + bytes(8)

code = compile(sys.stdin.buffer.read(), sys.argv[1], "exec", dont_inherit=True)
sys.stdout.buffer.write(importlib.util.MAGIC_NUMBER + UNCHECKED_HASH + marshal.dumps(code))
