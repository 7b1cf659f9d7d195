"""Stands in for a generated stub. It has the same kinds of names, and answers calls itself."""

from __future__ import annotations

import json


class ToolError(RuntimeError):
    pass


class Text(str):
    blocks = ()

    def json(self):
        return json.loads(self)


def tracker_get_issue(number: int) -> Text:
    if number > 100:
        raise ToolError("tracker_get_issue: no such issue")
    return Text(json.dumps({"number": number, "title": "A bug", "assignee": None}))


def tracker_list_issues(state: str, *, perPage: int | None = None) -> dict:
    return {"issues": [{"number": 1, "title": "A bug"}], "total": 1}


def tracker_add_labels(number: int, labels: list[str]) -> Text:
    return Text("Labelled.")


def tracker_list_sprints() -> Text:
    texts = ['{"id": 1}', '{"id": 2}']
    result = Text("\n".join(texts))
    result.blocks = [{"type": "text", "text": text} for text in texts]
    return result


def read_file(path: str) -> dict:
    return {}


class _Tools:
    def __call__(self, name, /, **arguments):
        return globals()[name](**arguments)

    def __getattr__(self, name):
        return lambda **arguments: self(name, **arguments)


tools = _Tools()

__all__ = [
    "Text",
    "ToolError",
    "read_file",
    "tools",
    "tracker_add_labels",
    "tracker_get_issue",
    "tracker_list_issues",
    "tracker_list_sprints",
]
