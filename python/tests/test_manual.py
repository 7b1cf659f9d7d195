"""The manual's examples, run in order, each against the output shown under it."""

import re

from langchain_core.tools import tool
from support import ROOT

EXAMPLE = re.compile(r"```python\n(.*?)```\n(?:\n```text\n(.*?)```)?", re.DOTALL)


def follow(page, capsys):
    examples = EXAMPLE.findall((ROOT / page).read_text())
    names = {"__name__": __name__}
    for source, shown in examples:
        exec(source, names)  # noqa: S102
        assert capsys.readouterr().out == shown, source
    return names


def test_sessions(capsys):
    assert "session" in follow("docs/sessions.md", capsys)


def test_the_python_host(capsys):
    names = follow("docs/python-host.md", capsys)

    @tool
    def web_search(query: str) -> str:
        """Searches the web."""
        return query.upper()

    @tool
    def run_command(command: str) -> str:
        """Runs anything."""

    execute_code = names["build_execute_code_tool"]([web_search, run_command])
    assert execute_code.invoke({"code": "print(tools.web_search(query='a'))"}) == "A"
    assert "run_command" not in execute_code.description
