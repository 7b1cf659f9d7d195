"""Documented flags of `compile` and of code objects.

Every run needs them, and importing `ast` and `inspect` for their values alone would slow its start.
The tests hold them equal to Python's own.
"""

PYCF_ONLY_AST = 0x400
PYCF_ALLOW_TOP_LEVEL_AWAIT = 0x2000
CO_COROUTINE = 0x80
