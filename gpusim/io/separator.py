"""What stands between the values of a line."""

import csv
import re
from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from .cells import kind_of
from .options import option

SPACES = " "  # any run of spaces and tabs
SAMPLED_ROWS = 9
_SAMPLED_CHARACTERS = 200
_MARKS = "\t", ";", "|", ","  # the first wins a tie
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")


def split(lines: Iterable[str], separator: str) -> Any:
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def find_separator(source: object, lines: list[str], decimal: str | None) -> str:
    """The one that leaves the most characters of the last lines in numbers and stamps."""
    sample = [line[:_SAMPLED_CHARACTERS] for line in lines[-4 * SAMPLED_ROWS :] if line.strip(" \t\r\n,;")][
        -SAMPLED_ROWS:
    ]

    def understood(separator: str) -> int:
        rows = [cells for line in sample if separator in line for cells in split([line], separator) if len(cells) > 1]
        known = (len(cell.strip()) for cells in rows for cell in cells if kind_of(cell) != "text")
        return sum(known) if 2 * len(rows) >= len(sample) else 0

    scores = {mark: understood(mark) for mark in (*_MARKS, SPACES) if any(mark in line for line in sample)}
    if not scores.get(SPACES) or (any(scores.get(mark) for mark in _MARKS) and not _is_all_numbers(sample)):
        scores.pop(SPACES, None)  # they may well stand within a name or a stamp
    best = max(scores, key=scores.__getitem__, default=",")
    if best == "," and decimal != "." and _is_one_column(source, lines, sample, decimal):
        return ";"
    return best


def _is_all_numbers(lines: list[str]) -> bool:
    """Between the spaces of most of them."""
    words = [line.split()[: -1 if len(line) == _SAMPLED_CHARACTERS else None] for line in lines]
    return 2 * sum(all(kind_of(word) in ("number", "missing") for word in own) for own in words) > len(lines)


def _is_one_column(source: object, lines: list[str], sample: list[str], decimal: str | None) -> bool:
    """Lines such as 12,5 may be one column with decimal commas, or two of whole numbers."""
    if 2 * sum(bool(_COMMA_NUMBER.fullmatch(line.strip())) for line in sample) < len(sample):
        return False
    texts = [line.strip() for line in lines if line.strip()]
    start = next((place for place, text in enumerate(texts) if kind_of(text) != "text"), len(texts))
    above, numbers = texts[:start], [text for text in texts[start:] if kind_of(text) == "number"]
    if "," in "".join(above[-1:]) or any("." in number for number in numbers):
        return False
    if decimal or any(re.search(r"-0,|,0\d|^[^,]*$", number) for number in numbers):
        return True
    if above:
        advice = f"pass {option('decimal', ',')} or {option('separator', ',')}"
        raise InputError(f"{source}: {numbers[0]!r}, below one name, may be one number or two; {advice}")
    return False
