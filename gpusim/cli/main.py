"""Arguments, exit codes and error messages."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..errors import GpusimError
from ..runtime.settings import settings


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"gpusim: {message}; see '{self.prog} --help'\n")


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    try:
        with settings(threads=options.threads, memory=options.memory, progress=options.progress):
            import_module(f"{__package__}.{options.module}").run(options)  # late, so that --help is quick
        sys.stdout.flush()
    except (GpusimError, MemoryError) as error:
        print(f"gpusim: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("gpusim: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _parser() -> argparse.ArgumentParser:
    running = _Parser(add_help=False)
    group = running.add_argument_group("where to run")
    group.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")
    group.add_argument("--threads", type=int, help="CPU threads (default: all)")
    group.add_argument("--memory", metavar="SIZE", help="memory budget, such as 8GB (default: 80%% of RAM)")
    group.add_argument(
        "--progress", action=argparse.BooleanOptionalAction, help="show a progress bar (default: on a terminal)"
    )

    finding = _Parser(add_help=False)
    finding.add_argument("file", type=Path, help="a .npy file, or a CSV file with time down the rows")
    finding.add_argument("-w", "--window", type=int, required=True, help="length of a pattern, in samples")
    finding.add_argument("-c", "--column", help="name of a column, or its position from 0")
    finding.add_argument("-k", type=int, default=3, help="how many to report (default: 3)")
    finding.add_argument("--other", type=Path, metavar="FILE", help="look for neighbours in this file instead")
    finding.add_argument(
        "--normalize",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="compare shapes, whatever their level and size (default: yes)",
    )
    finding.add_argument("--exclusion", type=int, help="skip pairs that start this close (default: window / 4)")
    finding.add_argument("--include-flat", action="store_true", help="let constant stretches be reported")
    finding.add_argument("--json", action="store_true", help="print a JSON list of rows")

    parser = _Parser(prog="gpusim", description="Exact similarity search on time series.")
    parser.add_argument("--version", action="version", version=f"gpusim {__version__}")
    parser.set_defaults(threads=None, memory=None, progress=None)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, module: str, summary: str, *parents: _Parser) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, parents=parents)
        command.set_defaults(module=module)
        return command

    add("demo", "demo", "find a planted motif and anomaly in a synthetic recording", running)
    motifs = add("motifs", "findings", "find the repeated patterns in a recording", finding, running)
    motifs.add_argument(
        "--radius", type=float, help="how near an occurrence must be (default: twice the pair's distance)"
    )
    add("discords", "findings", "find the most unusual stretches of a recording", finding, running)
    add("doctor", "doctor", "show what was found on this machine, and how to fix what was not")
    return parser
