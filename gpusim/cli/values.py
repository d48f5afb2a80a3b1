"""The values of options, from their text."""

import re
from argparse import ArgumentTypeError
from fractions import Fraction

End = int | str | None


def length(text: str) -> int | str:
    """Samples, or a duration, which is checked once the rate is known."""
    if re.fullmatch(r"\s*-?\d+\s*", text):
        return int(text)
    if not re.fullmatch(r"\s*[\d.].*[^\W\d]\s*|\d+:\d\d:[\d.]+", text):
        raise ArgumentTypeError(f"{text!r} is not a number of samples, or a duration such as 800ms or 1D")
    return text


def lengths(text: str) -> int | str | list[int | str]:
    if re.fullmatch(r"\d+,\d+\s*[^\W\d]+", text):
        raise ArgumentTypeError(f"{text!r} has a unit only after the comma; write 1.5s, or 1s,5s")
    several = [length(part) for part in text.split(",")]
    return several if len(several) > 1 else several[0]


def stretch(text: str) -> tuple[End, End]:
    """Clock times hold colons, so two dots part them."""
    texts = [end.strip() for end in text.split(".." if ".." in text else ":")]
    years = ".." in text and all(re.fullmatch(r"(19|20)\d\d(-.*)?|", end) for end in texts)
    ends = [int(end) if end.isdecimal() and not years else end or None for end in texts]
    if len(ends) != 2 or (isinstance(ends[1], int) and isinstance(first := ends[0] or 0, int) and first >= ends[1]):
        raise ArgumentTypeError(
            f"{text!r} is not a range such as 6000:14000, :500, 10s:2min or '2024-03-01 09:00..2024-03-02'"
        )
    return ends[0] or 0, ends[1]


def moment(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def rate(text: str) -> float:
    try:
        return float(Fraction(text))
    except (ValueError, ZeroDivisionError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is not a number of samples a second, such as 250 or 1/60") from None


def column_or_none(text: str) -> str | bool:
    return text != "none" and text


def line_or_none(text: str) -> int:
    if text != "none" and not text.isdecimal():
        raise ArgumentTypeError(f"{text!r} is not the number of a line, or none")
    return text != "none" and int(text)
