"""`gpusim motifs` and `gpusim discords`."""

import json
import sys
from argparse import Namespace

import numpy as np
import pandas as pd

from .. import discords, motifs, suggest_windows
from ..errors import InputError
from ..io.read import read_channels
from .given import note_gaps
from .guidance import annotation_of

_OCCURRENCES_SHOWN = 6


def run(options: Namespace) -> None:
    columns = options.column or [None]
    if len(set(columns)) < len(columns):
        raise InputError("--column names the same column twice")
    channels = read_channels(options.file, columns + (options.motion or []))
    start, stop = options.rows or (0, None)
    if start >= channels.shape[1]:
        raise InputError(f"--rows starts at {start:,}, but {options.file} has only {channels.shape[1]:,} samples")
    channels, companions = np.split(note_gaps(channels[:, start:stop], options.file), [len(columns)])
    x = channels[0] if len(columns) == 1 else channels

    names = "k", "channels", "normalize", "exclusion", "include_flat", "device"
    shared = {name: getattr(options, name) for name in names}
    shared["annotation"] = annotation_of(options, channels, companions)
    shared["other"] = options.other and note_gaps(read_channels(options.other, columns), options.other)[0]
    window = _suggested(x) if options.window is None else options.window
    if options.command == "motifs":
        table = motifs(x, window, radius=options.radius, **shared)
    else:
        table = discords(x, window, neighbors=options.neighbors, direction=options.direction, **shared)
    if "channels" in table:
        table["channels"] = table["channels"].map(lambda numbers: [columns[number] for number in numbers])

    if table.empty:
        print(
            "gpusim: no two windows can be compared: they overlap, are flat, hold gaps or are ruled out",
            file=sys.stderr,
        )
    if options.json:
        print(json.dumps(table.to_dict("records")))
    elif not table.empty:
        print(as_text(table))


def _suggested(x: np.ndarray) -> list[int]:
    ladder = suggest_windows(x)
    for rung in ladder.itertuples():
        strength = f", of strength {rung.strength:.2f}" if rung.period else ""
        print(f"gpusim: trying a window of {rung.window}: {rung.evidence}{strength}", file=sys.stderr)
    return ladder["window"].tolist()


def as_text(table: pd.DataFrame) -> str:
    if "channels" in table:
        table = table.assign(channels=table["channels"].map(", ".join))
    if "score" in table:
        table = table.assign(score=table["score"].round(1))
    if "occurrences" in table:
        table = table.assign(occurrences=table["occurrences"].map(_shorten))
    return table.to_string(index=False, float_format="{:.7g}".format)


def _shorten(starts: list[int]) -> str:
    shown = " ".join(map(str, starts[:_OCCURRENCES_SHOWN]))
    return shown if len(starts) <= _OCCURRENCES_SHOWN else f"{shown} ... ({len(starts):,} in all)"
