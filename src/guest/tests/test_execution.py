"""What a script prints besides what it says to."""

import ast
import inspect
import types

import pytest
from protoagent_guest import flags
from protoagent_guest.execution import execute
from protoagent_guest.source import Script


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ("x = 1\nx + 1", "2\n"),
        ("x = 1", ""),
        ("None", ""),
        ("", ""),
        ("tool()", "5\n"),
        ("print(1)\ntool()", "1\n"),
        ("def main():\n    print(1)\n    return 0\nmain()", "1\n"),
        ("print(1)\nlen('ab')", "1\n2\n"),
        ("print('n:') or len('ab')", "n:\n2\n"),
        ("await tool()", "5\n"),
        ("async def main():\n    return 1\nawait main()", "1\n"),
        ("async def main():\n    return 1\nmain()", "1\n"),
        ("def f(x: int): pass\nf.__annotations__", "{'x': <class 'int'>}\n"),
    ],
)
def test_a_final_value_is_printed_if_it_is_the_answer(script, printed, capsys):
    stub = types.SimpleNamespace(__all__=["tool"], tool=lambda: 5)
    execute(Script("script.py", script), {"tool": stub.tool}, stub)
    assert capsys.readouterr().out == printed


def test_the_flags_are_pythons_own():
    assert ast.PyCF_ONLY_AST == flags.PYCF_ONLY_AST
    assert ast.PyCF_ALLOW_TOP_LEVEL_AWAIT == flags.PYCF_ALLOW_TOP_LEVEL_AWAIT
    assert flags.CO_COROUTINE == inspect.CO_COROUTINE
