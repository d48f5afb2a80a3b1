"""What a command has to show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

Panel = tuple[float, Callable[[Any], object]]  # a height in inches, and what draws on a figure


@dataclass(frozen=True)
class Result:
    title: str
    facts: dict[str, str]  # about the input and the settings
    table: pd.DataFrame
    panels: Callable[[], list[Panel]]  # it loads matplotlib
