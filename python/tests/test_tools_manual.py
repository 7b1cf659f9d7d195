"""The examples of docs/python-tools.md, each against the output shown under it."""

from test_manual import follow


def test_tools_in_python(capsys):
    names = follow("docs/python-tools.md", capsys)
    names["database"].close()
    assert {"my_orders", "flip", "monthly"} <= set(names)
