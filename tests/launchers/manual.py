"""What the manual tells a reader to copy, read from its own fenced blocks."""

import re

from machine import REPOSITORY

IMAGE = "python:3.13-slim"
# Podman and containerd keep an image under a name with a host, and Podman finds this by the short one.
LOCAL_IMAGE = f"localhost/{IMAGE}"


def block(info, page="docs/recipes.md"):
    """The page's one block whose opening fence has `info`."""
    text = (REPOSITORY / page).read_text()
    blocks = re.findall(r"^```(.*?)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    found = [body for its_info, body in blocks if its_info == info]
    assert len(found) == 1, f"{page} has {len(found)} `{info}` blocks"
    return found[0]


def replaced(text, old, new):
    """Changes a recipe, and fails if it no longer has what was to be changed."""
    assert old in text, f"`{old}` isn't in:\n{text}"
    return text.replace(old, new)


def gvisor_words(plain):
    """What the table under "gVisor" puts in place of `plain`."""
    text = (REPOSITORY / "docs/recipes.md").read_text()
    return re.search(rf"\| `{plain}` \| `(.+)` \|", text)[1]
