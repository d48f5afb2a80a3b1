"""What a user may say about a file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError

Column = str | int

_CHOICES = {
    "kind": ("recording", "archive"),
    "series_in": ("rows", "columns"),
    "time_unit": ("D", "h", "min", "s", "ms", "us", "ns"),
    "jumps": ("gaps", "ignore"),
    "decimal": (".", ","),
}


@dataclass(frozen=True)
class Options:
    """The keywords of `gpusim.read`. None leaves the choice to the reader, and False means that there is none."""

    columns: Sequence[Column | None] | None = None
    kind: str | None = None
    series: str | int | None = None
    series_in: str | None = None
    id: Column | None = None
    label: Column | None = None
    time: Column | None = None
    time_unit: str | None = None
    date_format: str | None = None
    jumps: str | None = None
    rate: float | None = None
    start: Any = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    dtype: Any = None
    width: int | None = None
    or_only: bool = False  # if one column is asked for and the file has but one, with no name, take that

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {getattr(self, name)!r}")
        if self.separator is not None and not (
            isinstance(self.separator, str) and re.fullmatch(r"[\t -!#-~]", self.separator)
        ):
            raise InputError(f"separator must be one character, such as ';' or a tab, not {self.separator!r}")

    @property
    def wants_archive(self) -> bool:
        return self.kind == "archive" or self.series is not None or self.series_in is not None


def option(name: str, value: str) -> str:
    """Both spellings, for a message."""
    python = {"none": "False"}.get(value, value if value.isupper() else repr(value))
    return f"{name}={python} (--{name.replace('_', '-')} {value})"


NO_TIMES = f"or take the rows as they are with {option('time', 'none')}"
