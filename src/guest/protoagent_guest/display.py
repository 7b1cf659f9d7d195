"""`display`, and the `show` of libraries that would look for a screen."""

from __future__ import annotations

from .imports import after_import

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def display(*things: object) -> None:
    """Shows the model an image or another block.

    It takes a tool's result or one of its blocks, a path, bytes, a figure or a PIL image. Text, and
    anything else, is printed.
    """
    from .blocks import show

    for thing in things:
        show(thing)


def install() -> None:
    after_import("matplotlib.pyplot", adjust_pyplot)
    after_import("matplotlib.figure", lambda module: show_by_display(module.Figure))
    after_import("PIL.Image", lambda module: show_by_display(module.Image))


def adjust_pyplot(pyplot: Any) -> None:
    """Not by a backend of ours, since scripts often choose `Agg` first."""

    def show(*_arguments: object, **_keywords: object) -> None:
        for number in pyplot.get_fignums():
            figure = pyplot.figure(number)
            pyplot.close(figure)
            display(figure)

    pyplot.show = show


def show_by_display(kind: Any) -> None:
    kind.show = lambda self, *_arguments, **_keywords: display(self)
