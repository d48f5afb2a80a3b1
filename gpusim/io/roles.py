"""Which columns of a table hold samples, ids and labels."""

import re
from typing import Any

import numpy as np

from ..kernels.layout import MAX_CHANNELS
from .columns import choose_columns, find_column, plain_name
from .options import Options
from .table import Table

ID_NAME = re.compile(r"(.+ )?id|series( ?(id|name))?|name|ticker|symbol")
LABEL_NAME = re.compile(r"label|class|target|category")
_MOST_LABELS = 32


def sample_columns(table: Table, others: list[int]) -> list[int]:
    """The columns that may hold samples. One with no name is the row numbers that pandas saves."""
    places = [place for place, kind in enumerate(table.kinds) if kind == "number" and place not in others]
    places = [
        place for place in places if table.names[place] and not table.names[place].startswith("__index_level_")
    ] or places
    return [place for place in places if len(places) > MAX_CHANNELS or not table.is_empty(place)]


def named_columns(table: Table, given: Any, pattern: re.Pattern[str]) -> list[int]:
    if given is not None:
        return [] if given is False else [find_column(table.source, given, table.names)]
    return [
        place
        for place, name in enumerate(table.names)
        if table.named and len(name) > 1 and pattern.fullmatch(plain_name(name))
    ]


def channels_and_label(table: Table, options: Options, taken: list[int]) -> tuple[list[int], list[int]]:
    """Whatever its name, a column of many different numbers holds samples."""
    label = named_columns(table, options.label, LABEL_NAME)[:1]
    if label and options.label is None and table.kinds[label[0]] == "number":
        label *= table.cells(label[0]).nunique() <= _MOST_LABELS and are_whole(np.nan_to_num(table.numbers(label[0])))
    usable = sample_columns(table, [*taken, *label]) or sample_columns(table, [*taken])
    places = choose_columns(table.source, options, table.names, usable, table.named)
    return places, [place for place in label if place not in places]


def labels_in(table: Table, place: int, rows: Any) -> np.ndarray:
    """Whole numbers where they all are."""
    if table.cells(place).dtype.kind not in "iuf":
        return np.array(table.texts(place).iloc[rows].tolist(), object)
    labels = table.numbers(place)[rows]
    return labels.astype(np.int64) if are_whole(labels) else labels


def are_whole(numbers: np.ndarray) -> bool:
    return bool((abs(numbers) < 2**53).all() and (numbers == np.rint(numbers)).all())
