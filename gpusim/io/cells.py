"""What the text of a cell may be, and how its numbers are spelled."""

import re
from collections.abc import Iterable
from functools import lru_cache

MISSING = (
    *(
        "",
        "-",
        "--",
        ".",
        "?",
        "NA",
        "na",
        "Na",
        "N/A",
        "n/a",
        "n.a.",
        "NaN",
        "nan",
        "NAN",
        "-nan",
        "-NaN",
        "<NA>",
        "NaT",
    ),
    *("NULL", "null", "Null", "None", "none", "missing", "\u2013", "\u2014", "\\N", "1.#IND", "-1.#IND", "1.#QNAN"),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!"),
)
NUMBER = re.compile(r"[-+\u2212]?(\d+([.,'\u00a0\u202f]\d+)*\.?|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"\d{{4}}([-/.])\d\d?\1\d\d?|\d\d?([-/.])\d\d?\2\d\d(?:\d\d)?|\d{{4}}-\d\d|\d{{8}}(?= \d\d?:)|{_MONTH} \d{{4}}"
    rf"|(?:[a-z]{{3,9}},? )?(?:\d\d?[- /]{_MONTH}|{_MONTH} \d\d?)(?:[-/]|,? )\d\d(?:\d\d)?"
)
_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?(?:\s?[ap]m)?"
TIME_OF_DAY = re.compile(_CLOCK, re.IGNORECASE)
DATE = re.compile(_DATE, re.IGNORECASE)
STAMP = re.compile(
    rf"(?:{_DATE})(?:(?:T|,? +){_CLOCK}(?: ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))?)?|{_CLOCK}|\d{{8}}T\d{{4,6}}Z?",
    re.IGNORECASE,
)

# One mark with three digits after it, as in 1,234, could be either a decimal mark or one between thousands.
EITHER = re.compile("[-+\u2212]?" r"[1-9]\d{0,2}[.,]\d{3}")


@lru_cache(256)  # a few lines are looked at several times
def kind_of(cell: str) -> str:
    """missing, stamp, number or text."""
    if (cell := cell.strip()) in MISSING:
        return "missing"
    return "stamp" if STAMP.fullmatch(cell) else "number" if NUMBER.fullmatch(cell) else "text"


def decimal_mark(number: str) -> str | None:
    """The one that this number shows beyond doubt."""
    marks = re.findall("[.,]", number)
    if not marks or EITHER.fullmatch(number):
        return None
    return marks[-1] if marks.count(marks[-1]) == 1 else {".": ",", ",": "."}[marks[-1]]


def decimal_marks(numbers: Iterable[str]) -> set[str]:
    return {mark for number in numbers if (mark := decimal_mark(number))}
