"""The files that every host of a soak shares, and the damage that is done to them."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from .scale import Scale

SERVER = Path(__file__).with_name("server.py")
SERVERS = ("steady", "stalling")
NOTES = 10
HAYSTACK_FILES = 2000

CHATTY_TOOL = {
    "description": "Reverses a text, and prints a lot.",
    "parameters": {"type": "object", "properties": {"text": {"type": "string"}}},
}
CHATTY_CODE = """\
def run(input):
    print("chatter " * 4000)
    return input["text"][::-1]
"""


class Folder:
    def __init__(self, root: Path, python: Path) -> None:
        self.python = python
        self.audit = root / "audit.jsonl"
        self.pending = root / "audit.jsonl.pending"
        self.cache = root / "cache"
        self.ledger = root / "ledger.txt"
        self.mcp_config = root / "mcp.json"
        self.releases = root / "releases"
        self.temporary = root / "tmp"
        self.tools = root / "tools"
        self.workspace = root / "workspace"

    def fill(self, scale: Scale) -> None:
        for folder in (self.cache, self.releases, self.temporary, self.tools, self.workspace):
            folder.mkdir()
        self.audit.touch()
        self.ledger.touch()
        arguments = ["-I", str(SERVER), str(self.ledger), str(self.releases)]
        servers = {name: {"command": str(self.python), "args": arguments} for name in SERVERS}
        self.mcp_config.write_text(json.dumps({"mcpServers": servers}))
        (self.tools / "chatty").mkdir()
        (self.tools / "chatty/tool.json").write_text(json.dumps(CHATTY_TOOL))
        (self.tools / "chatty/main.py").write_text(CHATTY_CODE)
        self.fill_workspace(scale)

    def fill_workspace(self, scale: Scale) -> None:
        (self.workspace / "notes").mkdir()
        for number in range(NOTES):
            (self.workspace / f"notes/{number}.txt").write_text(f"note {number}")
        # Letters outside ASCII keep a search for word boundaries off its fast path.
        line = ("crème brûlée " * 6 + "\n").encode()
        large = self.workspace / "large.txt"
        large.write_bytes(line * (scale.large_file_bytes // len(line)))
        # Links give a search gigabytes to read, and take no space.
        (self.workspace / "haystack").mkdir()
        for number in range(HAYSTACK_FILES):
            os.link(large, self.workspace / f"haystack/{number}.txt")

    def delete_cache(self) -> None:
        # A compiler that the last host started may still be writing there.
        shutil.rmtree(self.cache, ignore_errors=True)

    def damage_cache(self, change: Callable[[bytes], bytes]) -> None:
        for path in list(self.cache.rglob("*")):
            # A compiler's temporary file may go at any moment.
            with contextlib.suppress(FileNotFoundError):
                if path.is_file():
                    path.chmod(0o600)
                    path.write_bytes(change(path.read_bytes()))


def zero_middle(content: bytes) -> bytes:
    """The size and the header stay right, so only a check of the content can tell."""
    start, end = len(content) // 50, len(content) * 3 // 4
    return content[:start] + bytes(end - start) + content[end:]


def cut_short(content: bytes) -> bytes:
    return content[: len(content) // 2]
