"""A bar chart, in colours that can be read on a light page and on a dark one."""

from __future__ import annotations

from html import escape

from .figures import Row, Series, duration

WIDTH, LABELS, BARS, LINE = 640, 190, 360, 22
INK, OUR_BAR, OTHER_BAR = "#747c86", "#2f81f7", "#8c959f"


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}"{attributes}>{escape(content)}</text>'


def bar(series: Series, top: int, longest: float, is_ours: bool) -> list[str]:
    length = 0 if series.failure else max(1, BARS * series.typical / longest)
    style = f' fill="{OUR_BAR}" font-weight="600"' if is_ours else ""
    colour = OUR_BAR if is_ours else OTHER_BAR
    figure = "failed" if series.failure else duration(series.typical)
    return [
        text(LABELS - 8, top + 12, series.name, f' text-anchor="end"{style}'),
        f'<rect x="{LABELS}" y="{top}" width="{length:.1f}" height="15" fill="{colour}"/>',
        text(LABELS + length + 6, top + 12, figure, style),
    ]


def draw(rows: list[Row], measures: list[str]) -> str:
    """A panel for each measure, with its own scale from zero."""
    shapes, top = [], 4
    for measure in measures:
        chosen = [row for row in rows if row.measure == measure]
        ours = chosen[0].ours
        everyone = [ours, *(row.other for row in chosen)]
        everyone.sort(key=lambda series: float("inf") if series.failure else series.typical)
        longest = max((series.typical for series in everyone if not series.failure), default=1)
        shapes.append(text(0, top + 13, measure[0].upper() + measure[1:], ' font-weight="700"'))
        for series in everyone:
            top += LINE
            shapes += bar(series, top, longest, series is ours)
        top += LINE + 12
    shapes.append(text(0, top + 8, "Medians. Shorter is faster. Each panel has its own scale."))
    size = f'width="{WIDTH}" height="{top + 16}" viewBox="0 0 {WIDTH} {top + 16}"'
    style = f'font-family="system-ui, sans-serif" font-size="13" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {style} role="img">'
    return "\n".join([opening, "<title>Times beside the peers</title>", *shapes, "</svg>\n"])
