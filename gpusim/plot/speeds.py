"""A chart of the speeds of several devices."""

from typing import Any

import numpy as np

from .canvas import INK, colour, literal, tidy


def height(table: dict[str, np.ndarray]) -> float:
    return 1.5 + min(0.22 * len(table["workload"]), 30)


def speeds(table: dict[str, np.ndarray], figure: Any) -> None:
    """Of a table from `benchmark.results.compare`. Each whisker is as long as the spread of the runs."""
    names, axes = list(dict.fromkeys(table["workload"])), figure.subplots()
    rows = np.array([names.index(name) for name in table["workload"]])
    turns = np.arange(len(rows)) - np.searchsorted(rows, rows)
    thickness = 0.8 / (turns.max() + 1)
    for turn in range(turns.max() + 1):
        own = {name: column[turns == turn] for name, column in table.items()}
        label = literal(f"{own['file'][0]}: {own['hardware'][0]}", 80)
        places, whiskers = rows[turns == turn] + (turn + 0.5) * thickness - 0.4, own["speed"] * own["spread"] / 2
        bars = axes.barh(
            places, own["speed"], thickness, xerr=abs(whiskers), color=colour(turn), ecolor=INK, label=label
        )
        axes.bar_label(bars, fmt="{:,.2f}", fontsize=7, padding=3)
    axes.set_yticks(range(len(names)), list(map(literal, names)))
    axes.invert_yaxis()
    axes.set_xlabel("speed of computing, as a multiple of the first device's")
    tidy(axes)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", fontsize=8, frameon=False)
