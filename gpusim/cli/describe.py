"""`gpusim describe`."""

from argparse import Namespace
from functools import partial
from typing import Any

from .. import Archive, Recording, describe, measures
from ..analysis.describing.tables import shared_clock
from ..errors import InputError
from ..output.result import Panel, Result, columns_of, panel
from ..series.clock import as_samples
from .given import in_range, read_file, stripped
from .results import check_destinations, deliver

_MOST_SIDE_BY_SIDE = 6  # rows of the table, which is then printed on its side


def run(options: Namespace) -> None:
    check_destinations(options)
    x = read_file(options.file, options, None)
    if isinstance(x, Archive) and (options.rows or options.against):
        raise InputError(f"--rows and --against apply to a recording, but {options.file} has {x.describe()}")
    x = stripped(x) if isinstance(x, Archive) else in_range(x, options.rows, "--rows", options.file)
    facts, title = {"Series" if isinstance(x, Archive) else "Recording": x.describe()}, options.file.name
    if options.lags is None and options.against is None:
        table = describe(x)
        result = Result(f"Measures of {title}", facts, columns_of(table), partial(_panels, x, table))
        return deliver(result, options, on_its_side=len(table) <= _MOST_SIDE_BY_SIDE)

    most, other = as_samples(options.lags or 0, shared_clock(x), "--lags", 0), None
    if options.against is not None:
        other = read_file(options.file, options, "recording", columns=[options.against])
        other = in_range(other, options.rows, "--rows", options.file)
    table = measures.dependence(x, other, range(1 if other is None else -most, most + 1))
    deliver(Result(f"Correlations in {title}", facts, columns_of(table), partial(_lag_panels, table)), options)


def _lag_panels(table: Any) -> list[Panel]:
    from ..plot import measures

    return [panel(measures.DEPENDENCE_HEIGHT, measures.dependence, table)]


def _panels(x: Recording | Archive, table: Any) -> list[Panel]:
    from ..plot import canvas, evidence
    from ..plot import measures as pictures

    if isinstance(x, Archive):
        return [panel(pictures.SPREAD_HEIGHT, pictures.spread, table)]
    channels = [x.with_channels([number]) for number in range(min(len(x.channels), canvas.MOST_CHANNELS))]
    panels = [panel(pictures.BURSTS_HEIGHT, pictures.bursts, one) for one in channels]
    if table["period"].notna().any():
        panels.append(panel(evidence.HEIGHT, evidence.windows, x.with_channels(range(len(channels)))))
    return panels
