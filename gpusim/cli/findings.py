"""`gpusim motifs` and `gpusim discords`."""

import json
import sys
from argparse import Namespace

import pandas as pd

from .. import discords, motifs
from .given import read_recording

_OCCURRENCES_SHOWN = 6


def run(options: Namespace) -> None:
    x = read_recording(options.file, options.column)
    shared = {name: getattr(options, name) for name in ("k", "normalize", "exclusion", "include_flat", "device")}
    shared["other"] = options.other and read_recording(options.other, options.column)
    if options.command == "motifs":
        table = motifs(x, options.window, radius=options.radius, **shared)
    else:
        table = discords(x, options.window, **shared)

    if table.empty:
        print("gpusim: no two windows can be compared: they overlap, are flat or hold gaps", file=sys.stderr)
    if options.json:
        print(json.dumps(table.to_dict("records")))
    elif not table.empty:
        print(as_text(table))


def as_text(table: pd.DataFrame) -> str:
    if "occurrences" in table:
        table = table.assign(occurrences=table["occurrences"].map(_shorten))
    return table.to_string(index=False, float_format="{:.7g}".format)


def _shorten(starts: list[int]) -> str:
    shown = " ".join(map(str, starts[:_OCCURRENCES_SHOWN]))
    return shown if len(starts) <= _OCCURRENCES_SHOWN else f"{shown} ... ({len(starts):,} in all)"
