"""A small issue tracker, served over MCP with the official SDK (`pip install mcp`)."""

from typing import Literal

from mcp.server import MCPServer
from pydantic import BaseModel

State = Literal["open", "closed"]


class Issue(BaseModel):
    """One piece of work."""

    number: int
    title: str
    state: State
    assignee: str | None = None


ISSUES = [
    Issue(number=1, title="Crash on start", state="open"),
    Issue(number=2, title="Typo in the manual", state="closed", assignee="ada"),
    Issue(number=3, title="Slow search", state="open", assignee="lin"),
    Issue(number=4, title="Export drops a column", state="open"),
]

server = MCPServer("tracker")


@server.tool()
def list_issues(state: State | None = None) -> list[Issue]:
    """Lists the issues, or only those in one state."""
    return [issue for issue in ISSUES if state in (None, issue.state)]


@server.tool()
def assign(number: int, assignee: str) -> Issue:
    """Gives an issue to someone."""
    [issue] = [issue for issue in ISSUES if issue.number == number]
    issue.assignee = assignee
    return issue


if __name__ == "__main__":
    server.run()
