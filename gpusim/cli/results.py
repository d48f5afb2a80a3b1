"""Handing a result over: to standard output, and to the files of `--output`."""

import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..output.files import TABLES, check_outputs, save
from ..output.result import Result
from ..output.text import as_json, as_text, turned
from .notes import note


def check_destinations(options: Namespace) -> None:
    given = [value for name, value in vars(options).items() if name != "output"]
    inputs = [
        one for value in given for one in (value if isinstance(value, list) else [value]) if isinstance(one, Path)
    ]
    check_outputs(options.output, inputs)
    if options.checkpoint and options.checkpoint.resolve() in map(Path.resolve, options.output):
        raise InputError("--checkpoint and --output name the same file")


def deliver(result: Result, options: Namespace, on_its_side: bool = False) -> None:
    """Files come first, as a reader of the pipe may stop early. A table that goes to a file is not printed too."""
    save(result, options.output)
    if options.json:
        sys.stdout.writelines(as_json(result.table))
    elif not any(path.suffix.lower() in TABLES for path in options.output):
        sys.stdout.writelines(as_text(turned(result.table) if on_its_side else result.table))
    if options.output and sys.stdout.isatty():
        note(f"saved {', '.join(map(str, options.output))}")


def note_unanswered(counts: np.ndarray) -> None:
    """From the number of results for each query."""
    if missing := np.count_nonzero(counts == 0):
        note(f"nothing was found for {missing:,} of {len(counts):,} queries")


def describe_measure(metric: object, normalize: bool) -> str:
    return f"{metric}, on {'normalised' if normalize else 'raw'} values".replace("()", "")
