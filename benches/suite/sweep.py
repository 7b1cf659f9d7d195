"""Finds the open bugs among 16 issues, by separate calls and by one script.

No live model is involved: what it would write is fixed here, and the tools' answers are real.
"""

from __future__ import annotations

import json
import random
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from .clients import Server
from .page import table
from .prepare import Failure
from .rig import STAND_IN, Rig
from .tool_lists import Tool, minified

NUMBERS = range(1, 17)

GET_ISSUE = {
    "name": "get_issue",
    "description": "Gives an issue as JSON: number, title, state, labels (names), body and more.",
    "inputSchema": {
        "type": "object",
        "properties": {
            "repository": {"type": "string", "description": "As OWNER/NAME."},
            "number": {"type": "integer", "minimum": 1, "description": "The issue's number."},
        },
        "required": ["repository", "number"],
    },
}

SCRIPT = """from protoagent_tools import tracker_get_issue

for number in range(1, 17):
    issue = tracker_get_issue("example/app", number).json()
    if issue["state"] == "open" and "bug" in issue["labels"]:
        print(number, issue["title"])
"""

PARTS = ["CSV export", "Password reset", "Webhook delivery", "Search indexing", "Invoice rendering"]
SYMPTOMS = [
    "times out",
    "drops the last row",
    "runs twice",
    "ignores the time zone",
    "leaks memory",
]
TRIGGERS = ["after an upgrade", "behind a proxy", "on large accounts", "when the queue restarts"]
REMARKS = [
    "It happens on roughly one attempt in five, and more often under load.",
    "Rolling back to the previous release makes it go away, with no change of settings.",
    "We couldn't reproduce it on a fresh install, so stored data may play a part.",
    "Retrying by hand works, but the scheduled job doesn't retry.",
    "Nothing shows on the status page, and the health check stays green throughout.",
    "Raising the worker count only delays it by a few minutes.",
]


def invent_issue(number: int) -> dict[str, Any]:
    """With the fields and the length of an ordinary report on a hosted tracker."""
    pick = random.Random(number)
    part, symptom, trigger = map(pick.choice, (PARTS, SYMPTOMS, TRIGGERS))
    title, module = f"{part} {symptom} {trigger}", part.lower().replace(" ", "_")
    trace = "".join(
        f'  File "app/{module}/stage_{depth}.py", line {pick.randint(9, 400)}, in process\n'
        for depth in range(pick.randint(2, 12))
    )
    body = (
        f"### What happened\n\n{title}. {' '.join(pick.sample(REMARKS, pick.randint(2, 6)))}\n\n"
        f"### Steps\n\n1. Install 4.{pick.randint(0, 9)}.0 with the default settings.\n"
        f"2. Import the sample account.\n3. Start {part.lower()} and watch the worker's log.\n\n"
        f"### Log\n\n```\n{trace}RuntimeError: {module} did not finish\n```\n"
    )
    author, url = f"user{pick.randint(100, 999)}", "https://tracker.example"
    return {
        "id": pick.randint(10**9, 2 * 10**9),
        "number": number,
        "title": title,
        "state": pick.choice(["open", "open", "closed"]),
        "labels": [pick.choice(["bug", "bug", "question"]), f"area:{module}"],
        "author": {"login": author, "url": f"{url}/{author}", "avatar": f"{url}/{author}.png"},
        "url": f"{url}/example/app/issues/{number}",
        "comments": pick.randint(0, 14),
        "reactions": {name: pick.randint(0, 9) for name in ("+1", "-1", "eyes", "heart")},
        "created_at": f"2026-03-{number:02}T09:{pick.randint(10, 59)}:00Z",
        "updated_at": f"2026-04-{number:02}T16:{pick.randint(10, 59)}:00Z",
        "body": body,
    }


def open_bugs(issues: list[dict[str, Any]]) -> str:
    bugs = (issue for issue in issues if issue["state"] == "open" and "bug" in issue["labels"])
    return "\n".join(f"{issue['number']} {issue['title']}" for issue in bugs)


@dataclass
class Conversation:
    """Counts what passes between a model and one server."""

    server: Server
    written: list[int] = field(default_factory=list)
    results: list[int] = field(default_factory=list)

    def round(self, *calls: tuple[str, dict[str, Any]]) -> list[str]:
        results = [self.server.call(*call) for call in calls]
        self.written.append(sum(len(minified(call).encode()) for call in calls))
        self.results.append(sum(len(result.encode()) for result in results))
        return results

    def figures(self) -> list[str]:
        keys = ("name", "description", "inputSchema")
        offered = [{key: tool[key] for key in keys} for tool in self.server.tools]
        definitions = len(minified(offered).encode())
        # The last round reads the results and answers. Each round reads all that came before it.
        rounds = len(self.results) + 1
        read = sum(definitions + sum(self.written[:n] + self.results[:n]) for n in range(rounds))
        return [f"{n:,}" for n in (rounds, definitions, sum(self.written), sum(self.results), read)]


def ways(rig: Rig, tools: list[Tool]) -> dict[str, Conversation]:
    issues = [invent_issue(number) for number in NUMBERS]
    files = [rig.file(tools), rig.file(issues)]
    tracker = rig.running.enter_context(closing(Server(rig.python, "-I", STAND_IN, *files)))
    calls = [("get_issue", {"repository": "example/app", "number": n}) for n in NUMBERS]
    singly, batched = Conversation(tracker), Conversation(tracker)
    scripted = Conversation(rig.serve(tracker=files))

    # A model that hasn't been shown the signature and the result's fields must ask for them.
    if GET_ISSUE["description"] not in scripted.server.tools[0]["description"]:
        scripted.round(("describe_tools", {"names": ["tracker_get_issue"]}))
    answers = {
        open_bugs([json.loads(singly.round(call)[0]) for call in calls]),
        open_bugs([json.loads(result) for result in batched.round(*calls)]),
        *scripted.round(("execute_code", {"code": SCRIPT})),
    }
    if answers != {open_bugs(issues)}:
        raise Failure(f"the sweeps disagree: {answers}")
    return {"a call a round": singly, "all calls in one round": batched, "one script": scripted}


def figures(rig: Rig) -> str:
    others = [tool for tool in rig.tools if tool["name"] != GET_ISSUE["name"]]
    rows = [
        [str(len(tools)), way, *conversation.figures()]
        for tools in ([GET_ISSUE], [GET_ISSUE, *others[: len(rig.tools) - 1]])
        for way, conversation in ways(rig, tools).items()
    ]
    sizes = ["definitions", "model writes", "results", "read over all rounds"]
    return table(["tools", "way", "rounds", *(f"{size}, B" for size in sizes)], rows)
