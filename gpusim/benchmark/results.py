"""Files of results, which docs/benchmark.md describes, and the tables that are made of them."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError

FORMAT = 1
HEADER: dict[str, Any] = {"kind": "gpusim benchmark", "format": FORMAT}


def load(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        if content["kind"] != HEADER["kind"]:
            raise ValueError
        if content["format"] > FORMAT:
            raise InputError(f"{path} has format {content['format']}, from a later gpusim; upgrade to read it")
        if not (content["workload_version"] and content["set"] and (table_of(content)["compute_s"] > 0).all()):
            raise ValueError
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, ZeroDivisionError):
        raise InputError(f"{path} is damaged, or is not a file of results from gpusim bench") from None
    return content


def table_of(content: dict[str, Any]) -> dict[str, np.ndarray]:
    """A row for each workload on each device. The spread is the range of the runs, over their median."""
    rows = [
        {
            "device": str(device["device"]),
            "hardware": str(device["hardware"]),
            "workload": str(row["workload"]),
            "pruned": "yes" if row["pruned"] else "no",
            "compile_s": float(row["compile"]),
            "transfer_s": float(row["transfer"]["median"]),
            "compute_s": float(compute := row["compute"]["median"]),
            "spread": (row["compute"]["most"] - row["compute"]["least"]) / compute,
            "billions_a_second": row["work"] / compute / 1e9,
            "unit": str(row["unit"]),
            "ceiling": str(row["ceiling"] or ""),
            "share": np.nan if row["share"] is None else float(row["share"]),
        }
        for device in content["devices"]
        for row in device["workloads"]
    ]
    if not rows:
        raise ValueError
    return {
        name: np.array([row[name] for row in rows], object if isinstance(cell, str) else float)
        for name, cell in rows[0].items()
    }


def compare(paths: list[Path]) -> dict[str, np.ndarray]:
    """The rows of all the files by workload, with each device's `speed` as a multiple of the first one's."""
    contents = list(map(load, paths))
    for path, content in zip(paths, contents, strict=True):
        for key, what in ("workload_version", "version of the workloads"), ("set", "set"):
            if content[key] != contents[0][key]:
                raise InputError(
                    f"{paths[0]} ran another {what} ({contents[0][key]!r}) than {path} ({content[key]!r}), "
                    "so their times cannot be compared; run both with the same gpusim and options"
                )
    tables = list(map(table_of, contents))
    table = {name: np.concatenate([one[name] for one in tables]) for name in tables[0]}
    table["file"] = np.repeat(np.array(list(map(str, paths)), object), [len(one["device"]) for one in tables])
    _, firsts, which = np.unique(table["workload"], return_index=True, return_inverse=True)
    table["speed"] = table["compute_s"][firsts[which]] / table["compute_s"]
    order = np.argsort(firsts[which], kind="stable")
    names = "workload", "file", "device", "hardware", "transfer_s", "compute_s", "spread", "share", "speed"
    return {name: table[name][order] for name in names}
