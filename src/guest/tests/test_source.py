"""Reading a script's text, and which of its names are the stub's."""

import ast

import pytest
from protoagent_guest.names import Names, strip_tool_awaits
from protoagent_guest.source import parse, runnable


@pytest.mark.parametrize(
    ("sent", "run"),
    [
        ("```python\nx = 1\n```", "\nx = 1"),
        ("~~~\r\nx = 1\r\n~~~\r\n", "\nx = 1"),
        ("Here it is:\n```py\nx = 1\n```\nThat's all.", "\n\nx = 1"),
        ("```python\nx = 1\n```\nThat's all.", "\nx = 1"),
        ("```python\nx = 'unclosed\n```", "\nx = 'unclosed"),
        ("```python\nx = 1", "\nx = 1"),
        ("```python\nx = 1```", "\nx = 1"),
        ("x = 1\n```\n", "x = 1"),
        ("\n    x = 1\n    y = 2\n", "\nx = 1\ny = 2\n"),
        ("  ```\n  x = 1\n  ```", "\nx = 1"),
        ("```\nx = '''\n```\n'''\n```", "\nx = '''\n```\n'''"),
    ],
)
def test_a_fence_and_an_indent_go_and_lines_keep_their_numbers(sent, run):
    assert runnable(sent) == run


@pytest.mark.parametrize(
    "sent",
    [
        "",
        "x = = 1",
        "text = '''\n```\nprose\n```\n'''",
        "text = '''\n```\nprose\n```\n'''\nx = = 1",
        "x = 1\n```\ny = 2\n```",
        "  # An indented comment.\nx = '''\n  kept\n'''",
    ],
)
def test_anything_else_is_left_as_it_is(sent):
    assert runnable(sent) == sent


def test_a_syntax_error_names_the_script():
    with pytest.raises(SyntaxError) as raised:
        parse("x = = 1", "job.py")
    assert raised.value.filename == "job.py"


def keeps_await(script):
    tree = parse(script)
    strip_tool_awaits(tree, Names(tree, {}), {"get", "tools"})
    return any(isinstance(node, ast.Await) for node in ast.walk(tree))


@pytest.mark.parametrize(
    "script",
    [
        "await get(await get(1))",
        "await get(1).json()",
        "await (await get(1)).json()",
        "await tools.anything(a=1)",
        "await tools('get')",
        "from protoagent_tools import get\nawait get()",
        "from protoagent_tools import get as fetch\nawait fetch()",
        "import protoagent_tools as stub\nawait stub.get()\nawait stub.tools.get()",
    ],
)
def test_the_await_of_a_tool_goes(script):
    assert not keeps_await(script)


@pytest.mark.parametrize(
    "script",
    [
        "await other()",
        "await get",
        "await client.get()",
        "await response.json()",
        "async def get(): ...\nawait get()",
        "await get()\nget = other",
        "async def use(get):\n    await get()",
        "from client import get\nawait get()",
        "import tools\nawait tools.get()",
        "import protoagent_tools as stub\nstub = other\nawait stub.get()",
    ],
)
def test_any_other_await_stays(script):
    assert keeps_await(script)
