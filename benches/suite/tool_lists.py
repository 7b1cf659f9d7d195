"""The tool lists that are measured: 117 real tools, and distinct copies of them."""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import Any

from .prepare import STORE, Failure, install, output, progress

Tool = dict[str, Any]

SIZE = 117
GIT_SERVER = "mcp-server-git==2026.10.19"
NODE_SERVERS = {"everything": "2026.8.31", "filesystem": "2026.8.31", "memory": "2026.8.31"}
# Icons and annotations never reach a model or a stub, and would flatter every share of the JSON.
KEPT = ("name", "description", "inputSchema", "outputSchema")


def minified(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def save(path: Path, value: object) -> Path:
    path.write_text(minified(value), encoding="utf-8")
    return path


def load(binary: Path, folder: Path | None, scratch: Path) -> tuple[list[Tool], str]:
    """The tools, and where they came from."""
    if folder is None:
        origin = f"the git, {', '.join(NODE_SERVERS)} reference servers"
        tools = pull(binary, "--mcp-config", install_servers(scratch))
    elif (folder / "github.json").exists():
        origin, tools = "GitHub's MCP server", pull(binary, "--schemas", folder / "github.json")
    else:
        files = sorted(folder.glob("*.json"))
        origin = ", ".join(file.name for file in files)
        lists = [pull(binary, "--schemas", file) for file in files]
        # One of each list in turn, so that the first list doesn't fill the quota.
        mixed = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*lists)))
        tools = list({tool["name"]: tool for tool in mixed}.values())
    if not tools:
        raise Failure(f"no tools in {folder or origin}: expected *.json files of definitions")
    if len(tools) >= SIZE:
        return tools[:SIZE], f"{SIZE} tools of {origin}"
    filled = tools + copies(tools, SIZE - len(tools))
    return filled, f"{len(tools)} tools of {origin}, copied to make {SIZE}"


def pull(binary: Path, flag: str, source: Path) -> list[Tool]:
    tools = json.loads(output(binary, "pull", flag, source, "--out", "-"))["tools"]
    return [{"description": ""} | {key: tool[key] for key in KEPT if key in tool} for tool in tools]


def install_servers(scratch: Path) -> Path:
    """Gives an MCP config of real servers."""
    python, node = install("mcp-server-git", GIT_SERVER), STORE / "node"
    packages = [f"@modelcontextprotocol/server-{name}@{pin}" for name, pin in NODE_SERVERS.items()]
    progress("installing servers with npm")
    output("npm", "install", "--prefix", node, "--prefer-offline", "--no-audit", *packages)
    servers: dict[str, dict[str, object]] = {
        name: {"command": str(node / f"node_modules/.bin/mcp-server-{name}")}
        for name in NODE_SERVERS
    }
    servers["filesystem"]["args"] = [str(scratch)]
    servers["git"] = {"command": str(python), "args": ["-m", "mcp_server_git"]}
    return save(scratch / "real-servers.json", {"mcpServers": servers})


def copies(tools: list[Tool], count: int) -> list[Tool]:
    """`count` tools. No two copies share a name or an object type, so no work can be shared."""
    made = []
    for place, tool in zip(range(count), itertools.cycle(tools)):
        suffix = f"_copy{place // len(tools)}"
        made.append(with_renamed_fields(tool, suffix) | {"name": tool["name"] + suffix})
    return made


def with_renamed_fields(value: Any, suffix: str) -> Any:
    """A copy in which each object schema's first property has a new name."""
    if isinstance(value, list):
        return [with_renamed_fields(item, suffix) for item in value]
    if not isinstance(value, dict):
        return value
    copy = {key: with_renamed_fields(item, suffix) for key, item in value.items()}
    if copy.get("type") == "object" and copy.get("properties"):
        first = next(iter(copy["properties"]))
        copy["properties"][first + suffix] = copy["properties"].pop(first)
        if first in copy.get("required", []):
            copy["required"][copy["required"].index(first)] += suffix
    return copy
