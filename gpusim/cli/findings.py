"""`gpusim motifs` and `gpusim discords`."""

from argparse import Namespace
from functools import partial

import pandas as pd

from .. import Recording, discords, motifs, suggest_windows
from ..errors import InputError
from ..metrics.metric import EUCLIDEAN
from ..output.files import PICTURES
from ..output.result import Panel, Result, columns_of, panel
from ..profile.discover import Task, judged_by
from ..profile.findings import Findings
from ..runtime.checkpoint import checkpointed
from ..runtime.deadline import within
from ..series.clock import describe_window
from .given import in_range, note_gaps, read_file
from .guidance import annotation_of
from .notes import note
from .results import check_destinations, deliver, describe_measure
from .running import print_estimate

_MOST_CURVES = 4


def run(options: Namespace) -> None:
    check_destinations(options)
    columns, motion = options.column or [], options.motion or []
    if len(set(columns)) < len(columns):
        raise InputError("--column names the same column twice")
    everything = read_file(
        options.file, options, "recording", columns=(columns or [None]) + motion if motion else options.column
    )
    everything = note_gaps(in_range(everything, options.rows, "--rows", options.file), options.file)
    places = range(len(everything.channels))
    x = everything.with_channels(places[: len(places) - len(motion)])
    companions = everything.with_channels(places[-len(motion) :]) if motion else None
    other = options.other and note_gaps(
        read_file(options.other, options, "recording", series=options.other_series), options.other
    )

    request = {name: getattr(options, name) for name in ("normalize", "exclusion", "device")}
    request |= judged_by(options.neighbors, options.direction) if options.command == "discords" else {}
    annotation = annotation_of(options, x, companions)
    window = _suggested(x) if options.window is None else options.window
    if options.dry_run:
        names: tuple[str, ...] = "k", "channels", "include_flat", "normalize", "exclusion", "device"
        names += ("radius",) if options.command == "motifs" else ("neighbors", "direction")
        given = {name: getattr(options, name) for name in names} | {"annotation": annotation, "other": other}
        return print_estimate(options, motifs if options.command == "motifs" else discords, x, window, **given)
    task = Task.of(x, window, annotation, other, options.channels, options.include_flat, **request)
    whole = options.time_budget is not None or any(path.suffix.lower() in PICTURES for path in options.output)
    with within(options.time_budget) as deadline, checkpointed(options.checkpoint):
        search = partial(task.motifs, radius=options.radius) if options.command == "motifs" else task.discords
        found = search(options.k, whole=whole)

    table = found.table(*task.clocks, deadline.coverage)
    panels = partial(_panels, options, x, other, found, table)
    if "channels" in table and len(columns) == len(x.channels):
        given = dict(zip(x.channels, columns, strict=True))
        table = table.assign(channels=table["channels"].map(lambda names: [given[name] for name in names]))
    if table.empty and deadline.coverage == 1:
        note("no two windows can be compared: they overlap, are flat, hold gaps or are ruled out")
    facts = {"Recording": x.describe()} | ({"Neighbours from": options.other.name} if options.other else {})
    facts["Window"] = ", ".join(describe_window(length, x.clock) for length in task.windows)
    facts["Distance"] = describe_measure(EUCLIDEAN, options.normalize)
    title = f"{options.command.capitalize()} in {options.file.name}" + (
        f", against {options.other.name}" if other else ""
    )
    title += f" (partial: {deadline.coverage:.1%} searched)" * (deadline.coverage < 1)
    deliver(Result(title, facts, columns_of(table), panels), options)


def _suggested(x: Recording) -> list[int]:
    ladder = suggest_windows(x)
    for rung in ladder.to_dict("records"):
        strength = f", of strength {rung['strength']:.2f}" if rung["period"] else ""
        note(f"trying a window of {describe_window(rung['window'], x.clock)}: {rung['evidence']}{strength}")
    return ladder["window"].tolist()


def _panels(
    options: Namespace, x: Recording, other: Recording | None, found: Findings, table: pd.DataFrame
) -> list[Panel]:
    from ..plot import evidence, findings

    curves = {}
    for row in found.rows:
        label = f"window {row['window']}" + (f", {len(row['channels'])} channel(s)" if row["channels"] else "")
        curves[label] = row["layer"].distances
    shown = list(curves.items())[:_MOST_CURVES]
    panels: list[Panel] = [
        (findings.overview_height(x, shown), partial(findings.overview, x, table, shown)),
        panel(findings.details_height(len(table)), findings.motifs, x, table, normalize=options.normalize, other=other),
    ]
    if options.window is None:
        panels.append(panel(evidence.HEIGHT, evidence.windows, x))
    return panels
