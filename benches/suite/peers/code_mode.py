"""fastmcp's code mode, through its in-memory client, which spares it the pipes that we cross."""

from __future__ import annotations

import asyncio
import json
from importlib import import_module

from . import Clock, answer, tool_list


def main() -> None:
    fastmcp, clock = import_module("fastmcp"), Clock()
    code_mode = import_module("fastmcp.experimental.transforms.code_mode").CodeMode
    server = fastmcp.FastMCP("bench", transforms=[code_mode(max_tool_calls=None)])
    for tool in json.loads(tool_list()):
        listed = import_module("fastmcp.tools").Tool(
            name=tool["name"], description=tool["description"], parameters=tool["inputSchema"]
        )
        server.add_tool(listed)

    # fastmcp would send a synchronous function to a thread.
    async def current_time() -> str:
        return clock.current_time()

    server.tool(current_time, output_schema=None)
    loop, client = asyncio.new_event_loop(), fastmcp.Client(server)

    def run(_case: str, calls: int) -> object:
        code = (
            f"for _ in range({calls}):\n    now = await call_tool('current_time', {{}})\nreturn now"
        )
        return loop.run_until_complete(client.call_tool("execute", {"code": code})).content[0].text

    loop.run_until_complete(client.__aenter__())
    answer(run, clock.calls_behind)
    loop.run_until_complete(client.__aexit__(None, None, None))


if __name__ == "__main__":
    main()
