"""A result as a picture, or as a page that needs no other file."""

import base64
import io
import warnings
from importlib import resources
from typing import IO

import jinja2
import matplotlib

from .. import __version__
from ..plot.canvas import literal, new_figure
from .result import Result, count_rows
from .text import is_ragged, parts_of, shown_cells

_MOST_ROWS = 1000


def write_picture(result: Result, file: IO[bytes], kind: str) -> None:
    """kind: png, svg or html."""
    if kind == "html":
        file.write(_page(result).encode(errors="replace"))
    else:
        _draw(result, file, kind, result.title)


def _draw(result: Result, file: IO[bytes], kind: str, title: str) -> None:
    heights, painters = zip(*result.panels(), strict=True)
    figure = new_figure(None, sum(heights) + 0.4 * bool(title))
    if title:
        figure.suptitle(literal(title, 90), x=0.01, ha="left", fontweight="bold")
    parts = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)
    for paint, part in zip(painters, parts.flat, strict=True):
        paint(part)
    # Kept as text in an SVG, a name shows in any script, whatever matplotlib's own font has.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=kind)


def _page(result: Result) -> str:
    _draw(result, picture := io.BytesIO(), "svg", "")
    columns = shown_cells(next(parts_of(result.table, _MOST_ROWS), result.table))
    template = jinja2.Template(resources.files(__package__).joinpath("report.html").read_text("utf-8"), autoescape=True)
    return template.render(
        title=result.title, facts=result.facts, picture=base64.b64encode(picture.getvalue()).decode(),
        names=list(columns), ragged=[is_ragged(result.table[name]) for name in columns],
        rows=list(zip(*columns.values(), strict=True)), total=count_rows(result.table), version=__version__,
    )  # fmt: skip
