"""The manual's examples, run in order, each against the output shown under it."""

import re

import pytest
from support import ROOT

EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def follow(page, capsys):
    examples = EXAMPLE.findall((ROOT / page).read_text())
    names = {"__name__": __name__}
    for source, shown in examples:
        exec(source, names)  # noqa: S102
        assert capsys.readouterr().out == shown, source
    return names


@pytest.mark.parametrize("page", ["approval", "events", "python-host", "services", "sessions"])
def test_a_page(page, capsys):
    assert "Host" in follow(f"docs/{page}.md", capsys)
