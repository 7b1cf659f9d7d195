"""The set-up in docs/mcp.md, read from the page's own fenced blocks."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
PAGE = REPOSITORY / "docs/mcp.md"
EXAMPLE_FOLDER = "/srv/app"


def block(info, start="", page=PAGE):
    """The page's one block whose opening fence has `info`, and whose text begins with `start`."""
    blocks = re.findall(r"^```(.*?)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    found = [text for its_info, text in blocks if its_info == info and text.startswith(start)]
    assert len(found) == 1, f"{page} has {len(found)} `{info}` blocks that begin with `{start}`"
    return found[0]


def allow_writing(config):
    """Makes the change that the page asks for under "Let scripts write"."""
    old, new = re.search(r"Change `(mcp:.+?)` to `(mcp:.+?)`", PAGE.read_text()).groups()
    assert old in config
    return config.replace(old, new)
