"""What a command has to show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# Arrays, or pandas indexes of times. Loading pandas for a table would double the time of a small search.
Columns = dict[str, Any]
Panel = tuple[float, Callable[[Any], object]]  # a height in inches, and what draws on a figure


@dataclass(frozen=True)
class Result:
    title: str
    facts: dict[str, str]  # about the input and the settings
    table: Columns
    panels: Callable[[], list[Panel]]  # it loads matplotlib


def panel(height: float, draw: Callable[..., object], *arguments: Any, **keywords: Any) -> Panel:
    return height, lambda figure: draw(*arguments, figure=figure, **keywords)


def columns_of(table: Any) -> Columns:
    """Of a pandas table."""
    import pandas as pd

    return {name: pd.Index(cells) if cells.dtype.kind in "mM" else cells.to_numpy() for name, cells in table.items()}


def count_rows(table: Columns) -> int:
    return len(next(iter(table.values())))
