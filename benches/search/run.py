"""Reports how often `search_tools` ranks a right tool first, and among its first five.

Each SERVER.json in the folder is an MCP server's answer to `tools/list`. All are served as one
catalog. The queries in queries.jsonl are model-labelled, and name tools as SERVER:TOOL. Tune on
the tuning half alone: only its misses are ever printed.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent


class Client:
    """Just enough of an MCP client to ask `serve` one thing at a time."""

    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        self.server, self.last_id = server, 0
        about = {"name": "search-benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=about)
        self.send(method="notifications/initialized")

    def send(self, **message: Any) -> None:
        assert self.server.stdin
        self.server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.server.stdin.flush()

    def ask(self, method: str, **params: Any) -> Any:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        for reply in map(json.loads, self.server.stdout or ()):
            if reply.get("id") == self.last_id:
                return reply["result"] if "result" in reply else sys.exit(f"{method}: {reply}")
        sys.exit("`serve` ended early")

    def search(self, query: str) -> list[str]:
        result = self.ask("tools/call", name="search_tools", arguments={"query": query, "limit": 5})
        return re.findall(r"^(\w+)\(", result["content"][0]["text"], re.MULTILINE)


def source_flags(folder: Path, skipped: list[str], config: Path) -> list[str]:
    servers = {}
    for path in sorted(folder.resolve().glob("*.json")):
        listed = json.loads(path.read_bytes())
        if path.stem in skipped or not (isinstance(listed, dict) and "tools" in listed):
            print(f"left out: {path.name}")
        else:
            arguments = [str(HERE / "stand_in.py"), str(path)]
            servers[path.stem] = {"command": sys.executable, "args": arguments}
    config.write_text(json.dumps({"mcpServers": servers}))
    return [f"--mcp-config={config}", *(f"--allow=mcp:{name}" for name in servers)]


def report(half: str, client: Client, functions: dict[str, str], shows_misses: bool) -> None:
    queries = map(json.loads, (HERE / "queries.jsonl").read_text().splitlines())
    asked = absent = first = among_five = 0
    for query in (query for query in queries if query["half"] == half):
        right = {functions[tool] for tool in query["tools"] if tool in functions}
        if not right:
            absent += 1
            continue
        found = client.search(query["query"])
        asked += 1
        first += not right.isdisjoint(found[:1])
        among_five += not right.isdisjoint(found)
        if shows_misses and right.isdisjoint(found):
            print(f"  missed {query['query']!r}: {', '.join(found)}")
    print(f"{half}: top-1 {first}/{asked}, top-5 {among_five}/{asked}; {absent} without their tool")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of tool lists")
    parser.add_argument("binary", help="the protoagent-tools command")
    parser.add_argument("--skip", action="append", default=[], metavar="SERVER")
    parser.add_argument("--tune", action="store_true", help="only the tuning half, with its misses")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        flags = source_flags(options.folder, options.skip, Path(scratch, "mcp.json"))
        listed = json.loads(subprocess.check_output([options.binary, "list", "--json", *flags]))
        functions = {
            f"{tool['source'].removeprefix('mcp:')}:{tool['source_name']}": tool["python_name"]
            for tool in listed
            if tool["bridged"]
        }
        command = [options.binary, "serve", "--sandbox=auto", "--prestart=0", *flags]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
            client = Client(server)
            offer = json.dumps(client.ask("tools/list")["tools"], separators=(",", ":"))
            print(f"{len(functions)} tools; `serve` lists {len(offer)} characters up front")
            for half in ["tuning"] if options.tune else ["tuning", "held-out"]:
                report(half, client, functions, options.tune)


if __name__ == "__main__":
    main()
