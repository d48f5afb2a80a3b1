"""`gpusim bench` and `gpusim bench compare`."""

import json
import sys
import time
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..benchmark import results
from ..errors import InputError
from ..output.files import check_outputs, save
from ..output.result import Columns, Panel, Result, panel
from ..output.text import as_json, as_text
from ..runtime.files import written_whole
from .notes import note
from .results import check_destinations, deliver

_BAR = 30  # characters


def run(options: Namespace) -> None:
    if options.action == "compare":
        return _compare(options)
    from ..benchmark.timing import measure

    path = options.save or Path(time.strftime("gpusim-bench-%Y%m%d-%H%M%S.json"))
    if path.suffix.lower() != ".json":
        raise InputError(f"--output {path} must end in .json; 'gpusim bench compare' makes tables and charts of it")
    check_outputs([path], [])
    content = measure(options.devices, "full" if options.full else "quick", lambda what: note(f"timing {what}"))
    with written_whole(path) as file:
        file.write(json.dumps(content, indent=1).encode() + b"\n")
    table = results.table_of(content)
    if options.json:
        sys.stdout.writelines(as_json(table))
    for device in [] if options.json else content["devices"]:
        limits, own = device["ceilings"], table["device"] == device["device"]
        print(f"{device['device']}: {device['hardware']}")
        print(
            f"ceilings: {limits['bandwidth'] / 1e9:,.0f} GB/s; {limits['float32'] / 1e9:,.0f} billion multiply-adds a "
            f"second in float32, and {limits['float64'] / 1e9:,.0f} in float64\n"
        )
        _print({name: column[own] for name, column in table.items() if name not in ("device", "hardware")})
    note(f"saved {path}")


def _compare(options: Namespace) -> None:
    check_destinations(options)
    table = results.compare(options.files)
    facts = {
        f"{file}, {device}": name
        for file, device, name in zip(table["file"], table["device"], table["hardware"], strict=True)
    }
    result = Result("Speed by device", facts, table, partial(_panels, table))
    if options.json:
        return deliver(result, options)
    save(result, options.output)
    _print({"results": np.array(list(facts), object), "hardware": np.array(list(facts.values()), object)})
    fastest = np.array([table["speed"][table["workload"] == name].max() for name in table["workload"]])
    bars = ["#" * round(length) for length in _BAR * table["speed"] / fastest]
    _print({name: column for name, column in table.items() if name != "hardware"} | {"chart": np.array(bars, object)})


def _print(table: Columns) -> None:
    print("".join(as_text({name: _for_people(name, column) for name, column in table.items()})))


def _for_people(name: str, column: np.ndarray) -> np.ndarray:
    """Timings have only a few true digits."""
    if column.dtype.kind != "f":
        return column
    layout = "{:.0%}" if name in ("spread", "share") else "{:.4f}" if name.endswith("_s") else "{:,.2f}"
    cells: list[Any] = ["" if np.isnan(value) else layout.format(value) for value in column]
    return np.array([cell.rjust(len(name)) for cell in cells], object)


def _panels(table: Columns) -> list[Panel]:
    from ..plot import speeds

    return [panel(speeds.height(table), speeds.speeds, table)]
