"""Lets common libraries work without the parts of the machine that the sandbox withholds."""


def install() -> None:
    """Called once, before any script."""
