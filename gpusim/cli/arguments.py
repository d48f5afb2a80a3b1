"""The commands and their options. Each command names the module that runs it."""

import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__


class _Parser(ArgumentParser):
    intermixed = False  # argparse otherwise overlooks an optional file that follows an option

    def parse_known_args(self, *arguments: Any, **options: Any) -> Any:
        if not self.intermixed:
            return super().parse_known_args(*arguments, **options)
        self.intermixed = False  # as the next call may come back here
        return self.parse_known_intermixed_args(*arguments, **options)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gpusim: {message}; see '{self.prog} --help'\n")


def make_parser() -> ArgumentParser:
    parser = _Parser(prog="gpusim", description="Exact similarity search on time series.")
    parser.add_argument("--version", action="version", version=f"gpusim {__version__}")
    parser.set_defaults(threads=None, memory=None, progress=None)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    _running(_add(commands, "demo", "demo", "find planted patterns in a synthetic recording and a synthetic archive"))
    motifs = _finding(_add(commands, "motifs", "findings", "find the repeated patterns in a recording"))
    motifs.add_argument(
        "--radius", type=float, help="how near an occurrence must be (default: twice the pair's distance)"
    )
    discords = _finding(_add(commands, "discords", "findings", "find the most unusual stretches of a recording"))
    summary = "judge by the last of N separate neighbours, so that a repeated anomaly shows (default: 1)"
    discords.add_argument("--neighbors", type=int, default=1, metavar="N", help=summary)
    summary = "left compares only with the past, and right only with the future"
    discords.add_argument("--direction", choices=["both", "left", "right"], default="both", help=summary)
    _matching(_add(commands, "find", "find", "find the best matches of a pattern inside recordings"))
    _indexing(_add(commands, "index", "index", "build or change a saved index of an archive of series"))
    _searching(_add(commands, "search", "search", "find each query's nearest series in an archive"))
    _add(commands, "doctor", "doctor", "show what was found on this machine, and how to fix what was not")
    return parser


def _add(commands: Any, name: str, module: str, summary: str) -> _Parser:
    command = commands.add_parser(name, help=summary, description=summary)
    command.set_defaults(module=module)
    return command


def _running(command: ArgumentParser, device: bool = True) -> ArgumentParser:
    group = command.add_argument_group("where to run")
    if device:
        group.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")
    group.add_argument("--threads", type=int, help="CPU threads (default: all)")
    group.add_argument("--memory", metavar="SIZE", help="memory budget, such as 8GB (default: 80%% of RAM)")
    group.add_argument("--progress", action=BooleanOptionalAction, help="show a progress bar (default: on a terminal)")
    return command


def _normalizing(command: ArgumentParser, default: bool | None = True) -> None:
    summary = "compare shapes, whatever their level and size (default: yes)"
    command.add_argument("--normalize", action=BooleanOptionalAction, default=default, help=summary)


def _measuring(command: ArgumentParser) -> None:
    group = command.add_argument_group("how to measure")
    group.add_argument("--metric", type=str.lower, choices=["euclidean", "dtw", "lcss"], default="euclidean")
    group.add_argument(
        "--band", help="how far DTW or LCSS may warp: samples, a share such as 10%%, or none (the default)"
    )
    group.add_argument("--epsilon", type=float, help="for LCSS: samples match when they differ by at most this")


def _matching(command: _Parser) -> None:
    command.intermixed = True
    command.add_argument("query", type=Path, help="the pattern, as a recording; or a .npy file with one in each row")
    command.add_argument(
        "files", type=Path, nargs="+", metavar="file", help="a .npy file, or a CSV file with time down the rows"
    )
    _columns(command)
    command.add_argument("-k", type=int, help="matches for each query (default: 10, or all within --radius)")
    command.add_argument("--radius", type=float, help="the largest distance of a match")
    _normalizing(command)
    command.add_argument("--json", action="store_true", help="print a JSON list of rows")
    _measuring(command)
    _running(command)


def _finding(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("file", type=Path, help="a .npy file, or a CSV file with time down the rows")
    summary = "length of a pattern, in samples, or several such as 100,200 (default: chosen from the data)"
    command.add_argument("-w", "--window", type=_lengths, help=summary)
    _columns(command)
    summary = "how many of several channels a finding has (default: chosen for each)"
    command.add_argument("--channels", type=int, metavar="N", help=summary)
    summary = "use only these samples; all other positions then count from START"
    command.add_argument("--rows", type=_range, metavar="START:STOP", help=summary)
    command.add_argument("-k", type=int, default=3, help="how many to report (default: 3)")
    command.add_argument("--other", type=Path, metavar="FILE", help="look for neighbours in this file instead")
    _normalizing(command)
    command.add_argument("--exclusion", type=int, help="skip pairs that start this close (default: window / 4)")
    command.add_argument("--include-flat", action="store_true", help="let constant stretches be reported")
    command.add_argument("--json", action="store_true", help="print a JSON list of rows")
    _guiding(command)
    return _running(command)


def _guiding(command: ArgumentParser) -> None:
    group = command.add_argument_group("where to look (these combine)")
    group.add_argument("--motion", action="append", metavar="COLUMN", help="only where this other column is still")
    summary = "still means a variance below this (default: a standard deviation up to the mean one)"
    group.add_argument("--motion-limit", type=float, metavar="VARIANCE", help=summary)
    group.add_argument("--clipping", action="store_true", help="away from samples at the least or greatest value")
    group.add_argument("--complexity", action="store_true", help="away from simple shapes, such as ramps and steps")
    group.add_argument("--stop-pattern", type=Path, action="append", metavar="FILE", help="never at this pattern")
    summary = "the largest distance that counts as that pattern (default: half its norm)"
    group.add_argument("--stop-radius", type=float, metavar="DISTANCE", help=summary)
    group.add_argument("--avoid", type=_range, action="append", metavar="START:STOP", help="never in these samples")
    group.add_argument("--prefer", type=_range, action="append", metavar="START:STOP", help="rather in these samples")
    group.add_argument("--annotation", type=Path, metavar="FILE", help="your own value from 0 to 1 for each window")


def _columns(command: ArgumentParser) -> None:
    summary = "name of a column, or its position from 0; repeat it for several channels"
    command.add_argument("-c", "--column", action="append", help=summary)


def _lengths(text: str) -> int | list[int]:
    try:
        lengths = [int(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number of samples, or a list such as 100,200") from None
    return lengths if len(lengths) > 1 else lengths[0]


def _range(text: str) -> tuple[int, int]:
    if not (ends := re.fullmatch(r"(\d*):(\d*)", text)) or int(ends[1] or 0) >= int(ends[2] or sys.maxsize):
        raise ArgumentTypeError(f"{text!r} is not a range of samples such as 6000:14000, :500 or 9000:")
    return int(ends[1] or 0), int(ends[2] or sys.maxsize)


def _indexing(command: ArgumentParser) -> None:
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    build = _add(actions, "build", "index", "index some series, and keep a copy of them, in a new folder")
    add = _add(actions, "add", "index", "add series, and print their ids")
    remove = _add(actions, "remove", "index", "remove series by id")
    info = _add(actions, "info", "index", "show what an index holds, and its plan")
    for action in build, add, remove, info:
        _running(action, device=False).add_argument("index", type=Path, help="the index's folder")
    for action in build, add:
        shapes = ".npy files of shape (series, length) or (series, channels, length)"
        action.add_argument("files", type=Path, nargs="+", metavar="file", help=shapes)
        action.add_argument("--names", type=Path, metavar="FILE", help="a text file with a line for each series")
    _normalizing(build)
    build.add_argument("--any-length", action="store_true", help="take unequal lengths, and strip trailing NaN")
    build.add_argument("--features", default="auto", help="auto (the default), dft, paa, wavelet, pca or scan")
    build.add_argument("--feature-count", type=int, metavar="N", help="features to keep (default: planned)")
    remove.add_argument("ids", type=int, nargs="+", metavar="id")
    info.add_argument("--verify", action="store_true", help="also read every series and check it")
    info.add_argument("--json", action="store_true", help="print a JSON object")


def _searching(command: _Parser) -> None:
    command.intermixed = True
    command.add_argument("index", type=Path, help="an index's folder, or a .npy file of series to index for this run")
    command.add_argument(
        "queries", type=Path, nargs="?", help="a .npy file of one series or many (default: the index's own series)"
    )
    wanted = command.add_mutually_exclusive_group()
    wanted.add_argument("-k", type=int, default=10, help="neighbours for each query (default: 10)")
    wanted.add_argument("--radius", type=float, help="find all series at most this far away instead")
    _normalizing(command, default=None)
    command.add_argument("--approximate", action="store_true", help="be faster, and perhaps miss neighbours")
    output = command.add_mutually_exclusive_group()
    output.add_argument("--explain", action="store_true", help="print the plan and what each stage removed instead")
    output.add_argument("--json", action="store_true", help="print a JSON list of rows")
    _measuring(command)
    _running(command)
