"""The commands and their options. Each command names the module that runs it."""

from argparse import ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from pathlib import Path
from typing import Any, NoReturn

from .. import __version__
from . import values
from .examples import EXAMPLES

_RECORDING = "a recording: CSV or text, EDF, WFDB, WAV, Parquet, HDF5, .mat, .npy, .npz or raw numbers"
_ARCHIVE = "UCR .tsv or .ts, CSV, Parquet, HDF5, .mat, .npy, .npz, .fvecs or raw numbers"
_SEARCHABLE = "correlation", "slopes", "periodic", "autocorrelation"


class _Parser(ArgumentParser):
    intermixed = False  # argparse otherwise overlooks an optional file that follows an option

    def __init__(self, *, prog: str, **options: Any) -> None:
        examples = "examples:\n" + "".join(f"  {line}\n" for line in EXAMPLES[prog])
        super().__init__(prog=prog, epilog=examples, formatter_class=RawDescriptionHelpFormatter, **options)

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
    parser.set_defaults(threads=None, memory=None, progress=None, scheduler=None, checkpoint=None, dry_run=False)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    _running(_add(commands, "demo", "demo", "find planted patterns in a synthetic recording and a synthetic archive"))
    motifs = _finding(_add(commands, "motifs", "findings", "find the repeated patterns in a recording", "file"))
    motifs.add_argument(
        "--radius", type=float, help="how near an occurrence must be (default: twice the pair's distance)"
    )
    discords = _finding(
        _add(commands, "discords", "findings", "find the most unusual stretches of a recording", "file")
    )
    summary = "judge by the last of N separate neighbours, so that a repeated anomaly shows (default: 1)"
    discords.add_argument("--neighbors", type=int, default=1, metavar="N", help=summary)
    summary = "left compares only with the past, and right only with the future"
    discords.add_argument("--direction", choices=["both", "left", "right"], default="both", help=summary)
    _matching(_add(commands, "find", "find", "find the best matches of a pattern inside recordings", "query file..."))
    _indexing(_add(commands, "index", "index", "build or change a saved index of an archive of series", "ACTION ..."))
    _searching(_add(commands, "search", "search", "find each query's nearest series in an archive", "index [queries]"))
    _clustering(
        _add(commands, "cluster", "cluster", "group the series of an archive, or the periods of a recording", "file")
    )
    _describing(_add(commands, "describe", "describe", "measure periods, bursts, entropy and predictability", "file"))
    _benchmarking(
        _add(commands, "bench", "bench", "time fixed workloads on each device, to compare hardware", "[compare]")
    )
    _add(commands, "doctor", "doctor", "show what was found on this machine, and how to fix what was not")
    return parser


def _add(commands: Any, name: str, module: str, summary: str, usage: str = "") -> _Parser:
    usage = f"%(prog)s {usage} [options]" if usage else "%(prog)s [options]"
    command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", usage=usage)
    command.set_defaults(module=module)
    return command


def _running(command: ArgumentParser, device: bool = True) -> ArgumentParser:
    group = command.add_argument_group("where to run")
    if device:
        group.add_argument("--device", default="auto", help="auto (the default), cpu, cuda, cuda:N or cuda:all")
        group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, such as tcp://host:8786")
    group.add_argument("--threads", type=int, help="CPU threads (default: all)")
    group.add_argument("--memory", metavar="SIZE", help="memory budget, such as 8GB (default: 80%% of RAM)")
    group.add_argument("--progress", action=BooleanOptionalAction, help="show a progress bar (default: on a terminal)")
    return command


def _lasting(command: ArgumentParser, budget: bool = False) -> None:
    add = command.add_argument_group("long jobs").add_argument
    add("--dry-run", action="store_true", help="print the plan, the memory and the expected time, and stop")
    add("--checkpoint", type=Path, metavar="FILE", help="save the work as it is done, and go on from there")
    if budget:
        add("--time-budget", metavar="DURATION", help="stop after so long, such as 10min, with partial findings")


def _normalizing(command: ArgumentParser, default: bool | None = True) -> None:
    summary = "compare shapes, whatever their level and size (default: yes)"
    command.add_argument("--normalize", action=BooleanOptionalAction, default=default, help=summary)


def _measuring(command: ArgumentParser, *more: str) -> None:
    group = command.add_argument_group("how to measure")
    group.add_argument("--metric", type=str.lower, choices=["euclidean", "dtw", "lcss", *more], default="euclidean")
    group.add_argument(
        "--band", help="how far DTW or LCSS may warp: samples, a share such as 10%%, or none (the default)"
    )
    group.add_argument("--epsilon", type=float, help="for LCSS: samples match when they differ by at most this")


def _matching(command: _Parser) -> None:
    command.intermixed = True
    command.add_argument("query", type=Path, help="the pattern, as a recording; or a file of many series")
    command.add_argument("files", type=Path, nargs="+", metavar="file", help=_RECORDING)
    _columns(command)
    command.add_argument("-k", type=int, help="matches for each query (default: 10, or all within --radius)")
    command.add_argument("--radius", type=float, help="the largest distance of a match")
    summary = "take only this part of the query's file, such as 7200:7560 or 20s:21s"
    command.add_argument("--query-series", metavar="ID", help="take only this series of the query's file")
    command.add_argument("--query-rows", type=values.stretch, metavar="START:STOP", help=summary)
    _normalizing(command)
    _output(command)
    _measuring(command)
    _reading(command, recordings=True)
    _lasting(command)
    _running(command)


def _finding(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("file", type=Path, help=_RECORDING)
    summary = (
        "length of a pattern, such as 256 (samples), 800ms or 1D, or several: 100,200 (default: chosen from the data)"
    )
    command.add_argument("-w", "--window", type=values.lengths, help=summary)
    _columns(command)
    summary = "how many of several channels a finding has (default: chosen for each)"
    command.add_argument("--channels", type=int, metavar="N", help=summary)
    _rows(command)
    command.add_argument("-k", type=int, default=3, help="how many to report (default: 3)")
    _output(command)
    command.add_argument("--other", type=Path, metavar="FILE", help="look for neighbours in this file instead")
    command.add_argument("--other-series", metavar="ID", help="the one series to take from that file")
    _normalizing(command)
    command.add_argument(
        "--exclusion", type=values.length, help="skip pairs that start this close (default: window / 4)"
    )
    command.add_argument("--include-flat", action="store_true", help="let constant stretches be reported")
    _guiding(command)
    _reading(command, recordings=True)
    _lasting(command, budget=True)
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
    group.add_argument(
        "--avoid", type=values.stretch, action="append", metavar="START:STOP", help="never in these samples"
    )
    group.add_argument(
        "--prefer", type=values.stretch, action="append", metavar="START:STOP", help="rather in these samples"
    )
    group.add_argument("--annotation", type=Path, metavar="FILE", help="your own value from 0 to 1 for each window")


def _clustering(command: ArgumentParser) -> None:
    add = command.add_argument
    add("file", type=Path, help=f"many series: {_ARCHIVE}; or with --period, a recording")
    add("--period", type=values.length, help="cut the recording into periods of this length, such as 1D or 48")
    add("--origin", type=values.moment, help="the position or time at which a period starts (default: the first row)")
    add("-k", "--clusters", type=int, metavar="K", help="default: 8, or a quarter of the series; energy finds its own")
    methods = "kmeans", "wavelet", "kmedoids", "hierarchical", "energy", "autoregressive"
    add("--method", choices=methods, help="default: kmeans, or with a --metric, kmedoids")
    add("--seed", type=int, default=0, help="of the random starts (default: 0)")
    _columns(command)
    _rows(command)
    _normalizing(command)
    _output(command)
    _measuring(command, *_SEARCHABLE, "complexity", "burst")
    _reading(command, archives=True, recordings=True)
    _running(command)


def _describing(command: ArgumentParser) -> None:
    add = command.add_argument
    add("file", type=Path, help="a recording, or a file of many series (a plain table of them needs --series-in)")
    _columns(command)
    _rows(command)
    add("--lags", type=values.length, metavar="LENGTH", help="print the correlations at each lag up to this instead")
    add("--against", metavar="COLUMN", help="print the correlations with this column instead")
    _output(command)
    _reading(command, archives=True, recordings=True)
    _running(command, device=False)


def _rows(command: ArgumentParser) -> None:
    summary = "use only this part, such as 6000:14000 or 1min:5min; positions then count from START"
    command.add_argument("--rows", type=values.stretch, metavar="START:STOP", help=summary)


def _columns(command: ArgumentParser) -> None:
    summary = "a column, channel or variable, by name or position from 0; repeat it for several, or say all"
    command.add_argument("-c", "--column", action="append", help=summary)


def _reading(command: ArgumentParser, archives: bool = False, recordings: bool = False) -> None:
    add = command.add_argument_group("how to read files (seldom needed: a message says when)").add_argument
    if archives:
        add("--series-in", choices=["rows", "columns"], help="where a wide table has its series")
    if recordings:
        add("--series", metavar="ID", help="the one series to take from a file of many")
        add("--rate", type=values.rate, metavar="HZ", help="samples a second, such as 250 or 1/60")
        add("--start", metavar="TIME", help="the time of the first sample, such as '2024-03-01 14:30'")
    for name, held in ("time", "times"), ("id", "the ids of series"), ("label", "labels"):
        add(f"--{name}", type=values.column_or_none, metavar="COLUMN", help=f"the column of {held}, or none")
    add("--time-unit", metavar="UNIT", help="of times that are plain numbers: D, h, min, s, ms, us or ns")
    add("--date-format", metavar="FORMAT", help="day-first, month-first, or such as '%%d.%%m.%%Y %%H:%%M'")
    add("--jumps", choices=["gaps", "ignore"], help="what to make of jumps in time (default: gaps)")
    add("--header", type=values.line_or_none, metavar="LINE", help="the line with the names, from 1, or none")
    add("--separator", metavar="MARK", help="between the values of a line")
    add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    add("--encoding", metavar="NAME", help="of text, such as cp1252 (default: UTF-8)")
    add("--dtype", metavar="TYPE", help="read raw numbers of this type, such as float32 or int16")
    add(
        "--width",
        type=int,
        metavar="N",
        help=f"of raw numbers: {'channels' if recordings else 'the length of a series'}",
    )


def _output(command: ArgumentParser, instead: Any = None) -> None:
    summary = "save as .png, .svg, .html, .csv, .json or .parquet; repeat it for several"
    command.add_argument("-o", "--output", type=Path, action="append", default=[], metavar="FILE", help=summary)
    (instead or command).add_argument("--json", action="store_true", help="print a JSON list of rows")


def _indexing(command: ArgumentParser) -> None:
    actions = command.add_subparsers(dest="action", prog=command.prog, required=True, metavar="ACTION")
    build = _add(
        actions, "build", "index", "index some series, and keep a copy of them, in a new folder", "index file..."
    )
    add = _add(actions, "add", "index", "add series, and print their ids", "index file...")
    remove = _add(actions, "remove", "index", "remove series by id", "index id...")
    info = _add(actions, "info", "index", "show what an index holds, and its plan", "index")
    for action in build, add, remove, info:
        _running(action, device=False).add_argument("index", type=Path, help="the index's folder")
    for action in build, add:
        action.add_argument("files", type=Path, nargs="+", metavar="file", help=f"many series: {_ARCHIVE}")
        action.add_argument("--names", type=Path, metavar="FILE", help="a text file with a line for each series")
        _columns(action)
        _reading(action, archives=True)
    _normalizing(build)
    build.add_argument("--any-length", action="store_true", help="take unequal lengths, and strip trailing NaN")
    build.add_argument("--features", default="auto", help="auto (the default), dft, paa, wavelet, pca or scan")
    build.add_argument("--feature-count", type=int, metavar="N", help="features to keep (default: planned)")
    remove.add_argument("ids", type=int, nargs="+", metavar="id")
    info.add_argument("--verify", action="store_true", help="also read every series and check it")
    info.add_argument("--json", action="store_true", help="print a JSON object")


def _benchmarking(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--full", action="store_true", help="about 16 times the work of the quick set, which a large GPU needs")
    summary = "cpu, cuda or cuda:N; repeat it for several (default: the CPU and each GPU)"
    add("--device", dest="devices", action="append", metavar="DEVICE", help=summary)
    add(
        "-o",
        "--output",
        dest="save",
        type=Path,
        metavar="FILE",
        help="the .json file of results (default: by the time)",
    )
    add("--json", action="store_true", help="print a JSON list of rows")
    _running(command, device=False)
    actions = command.add_subparsers(dest="action", prog=command.prog, metavar="compare")
    compare = _add(actions, "compare", "bench", "show files of results side by side", "file...")
    compare.add_argument("files", type=Path, nargs="+", metavar="file", help="from gpusim bench")
    _output(compare)


def _searching(command: _Parser) -> None:
    command.intermixed = True
    command.add_argument("index", type=Path, help=f"an index's folder, or a file to index for this run: {_ARCHIVE}")
    command.add_argument(
        "queries", type=Path, nargs="?", help="a file of one series or many (default: the index's own series)"
    )
    wanted = command.add_mutually_exclusive_group()
    wanted.add_argument("-k", type=int, default=10, help="neighbours for each query (default: 10)")
    wanted.add_argument("--radius", type=float, help="find all series at most this far away instead")
    _normalizing(command, default=None)
    command.add_argument("--approximate", action="store_true", help="be faster, and perhaps miss neighbours")
    output = command.add_mutually_exclusive_group()
    output.add_argument("--explain", action="store_true", help="print the plan and what each stage removed instead")
    _output(command, output)
    _columns(command)
    _measuring(command, *_SEARCHABLE)
    _reading(command, archives=True)
    _lasting(command)
    _running(command)
