"""Which columns of a file are meant."""

import re
import unicodedata
from collections.abc import Sequence

from ..errors import InputError
from ..series.archive import listed
from .options import Column, Options


def choose_columns(
    source: object, options: Options, names: list[str], usable: Sequence[int], named: bool = True, noun: str = "column"
) -> list[int]:
    """Their places. Only the `usable` ones are taken without being asked for."""
    wanted = options.columns or [None]

    def places_of(column: Column | None) -> Sequence[int]:
        if column == "all" and usable and "all" not in names:
            return usable
        if column is not None:
            return [find_column(source, column, names, noun)]
        if len(usable) == 1 or len(names) == 1:
            return [usable[0] if usable else 0]
        if not usable:
            raise InputError(f"{source} has no {noun} of numbers" + f" among {listed(names)}" * bool(names))
        choices = listed([names[place] for place in usable])
        raise InputError(f"{source} has several {noun}s of numbers; choose one with --column (column=): {choices}")

    if options.or_only and not named and len(wanted) == len(usable) == 1:
        wanted = [None]
    return [place for column in wanted for place in places_of(column)]


def find_column(source: object, column: Column, names: list[str], noun: str = "column") -> int:
    """By its name, or that name spelled more loosely, or its position. An int is always a position."""
    if isinstance(column, str):
        for spell in str, plain_name:
            wanted = spell(column)
            if len(places := [place for place, name in enumerate(names) if spell(name) == wanted]) > 1:
                raise InputError(f"{source} has several {noun}s named {column!r}; give a position, counted from 0")
            if places:
                return places[0]
    if str(column).isdecimal() and int(column) < len(names):
        return int(column)
    raise InputError(f"{source} has no {noun} {column!r}; the choices are {listed(names)}")


def plain_name(name: str) -> str:
    """In lower case, with one space between words."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name)).strip("# ").casefold()
