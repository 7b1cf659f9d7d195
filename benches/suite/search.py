"""How often `search_tools` ranks a right tool first, and among its first five.

The queries in queries.jsonl are model-labelled, and name tools as SERVER:TOOL. Tune on the tuning
half alone: only its misses are printed.
"""

from __future__ import annotations

import json
import re
from pathlib import Path

from .clients import Server
from .page import table
from .prepare import progress
from .rig import Rig
from .tool_lists import minified

QUERIES = Path(__file__).with_name("queries.jsonl")


def hit_rates(host: Server, half: str, functions: set[str]) -> list[str]:
    asked = first = among_five = 0
    for query in map(json.loads, QUERIES.read_text().splitlines()):
        right = {function(*tool.split(":")) for tool in query["tools"]} & functions
        if query["half"] != half or not right:
            continue
        text = host.call("search_tools", {"query": query["query"], "limit": 5})
        found = [letters(name) for name in re.findall(r"^(\w+)\(", text, re.MULTILINE)]
        asked += 1
        first += not right.isdisjoint(found[:1])
        among_five += not right.isdisjoint(found)
        if half == "tuning" and right.isdisjoint(found):
            progress(f"search missed {query['query']!r}")
    return [half, str(asked), str(first), str(among_five)]


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def function(server: str, name: str) -> str:
    """The letters of a tool's function, in which the server's name is not said twice."""
    return letters(name if name.startswith(f"{server}_") else server + name)


def figures(rig: Rig, folder: Path | None) -> str:
    if folder is None:
        return "Not measured: the queries need a folder of tool lists."
    files = {path.stem: json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))}
    lists = {name: saved["tools"] for name, saved in files.items() if "tools" in saved}
    host = rig.serve(**{server: [rig.file(tools)] for server, tools in lists.items()})
    functions = {function(name, tool["name"]) for name, tools in lists.items() for tool in tools}
    rows = [hit_rates(host, half, functions) for half in ("tuning", "held-out")]
    size = f"{len(functions)} tools of {len(lists)} servers, for which `serve` lists"
    summary = f"{size} {len(minified(host.tools)):,} characters up front."
    return f"{table(['half', 'queries', 'first', 'in the top five'], rows)}\n\n{summary}"
