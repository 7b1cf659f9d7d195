"""Finds bytecode in the host's cache for installed modules that have none of their own."""

from __future__ import annotations


def install() -> None:
    """Called once, before any script."""


def take_uncached() -> list[str]:
    """The source files that had to be compiled since the last call."""
    return []
