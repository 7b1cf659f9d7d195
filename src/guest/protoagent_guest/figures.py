"""Makes matplotlib's and PIL's own ways to show an image display it, as they find no screen."""

from __future__ import annotations

import sys

from .imports import after_import
from .services import display

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The figures that this script has displayed.
DISPLAYED: list[Any] = []


def install() -> None:
    after_import("matplotlib.pyplot", adjust_pyplot)
    after_import("matplotlib.figure", lambda module: show_by_display(module.Figure))
    after_import("PIL.Image", lambda module: show_by_display(module.Image))


def show_by_display(kind: Any) -> None:
    kind.show = lambda self, *_arguments, **_keywords: display(self)


def adjust_pyplot(pyplot: Any) -> None:
    """Not by a backend of ours, since scripts often choose `Agg` first."""
    import functools

    usual_savefig = pyplot.savefig
    last_shown: list[Any] = []

    def show(*_arguments: object, **_keywords: object) -> None:
        for number in pyplot.get_fignums():
            figure = pyplot.figure(number)
            pyplot.close(figure)
            last_shown[:] = [figure]
            display(figure)

    @functools.wraps(usual_savefig)
    def savefig(*arguments: Any, **keywords: Any) -> Any:
        """After `show`, there is no figure, and it would save a blank one."""
        if last_shown and not pyplot.get_fignums():
            return last_shown[0].savefig(*arguments, **keywords)
        return usual_savefig(*arguments, **keywords)

    pyplot.show = show
    pyplot.savefig = savefig


def close_displayed() -> None:
    """Keeps a session's next script from drawing on a figure that is finished."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    while DISPLAYED:
        figure = DISPLAYED.pop()
        if pyplot and isinstance(figure, pyplot.Figure):
            pyplot.close(figure)
