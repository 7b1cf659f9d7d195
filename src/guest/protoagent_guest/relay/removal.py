"""Removes a folder, whatever a script did to it."""

from __future__ import annotations

import contextlib
import os
import tempfile


def remove(folder: str) -> None:
    """Follows no link. What can't be removed is left."""
    with contextlib.suppress(OSError):
        os.chmod(folder, 0o700)
        waiting = take_apart(folder, folder)
        while waiting:
            with contextlib.suppress(OSError):
                inner = waiting.pop()
                waiting += take_apart(inner, folder)
                os.rmdir(inner)
        os.rmdir(folder)


def take_apart(folder: str, top: str) -> list[str]:
    """Removes its files, and moves its folders to `top`, since no path may reach the deepest."""
    moved = []
    for entry in list(os.scandir(folder)):
        with contextlib.suppress(OSError):
            if entry.is_dir(follow_symlinks=False):
                os.chmod(entry.path, 0o700)
                moved.append(tempfile.mkdtemp(dir=top))
                os.replace(entry.path, moved[-1])
            else:
                os.unlink(entry.path)
    return moved
