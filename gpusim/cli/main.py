"""Running a command: exit codes and messages."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from ..errors import GpusimError
from ..runtime.settings import settings
from .arguments import make_parser
from .notes import note
from .running import connected


def main(arguments: Sequence[str] | None = None) -> int:
    options = make_parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name may not fit the terminal's encoding
    try:
        with (
            settings(threads=options.threads, memory=options.memory, progress=options.progress),
            warnings.catch_warnings(),
            connected(options),
        ):
            warnings.showwarning = lambda message, *_, **__: note(message)
            import_module(f"{__package__}.{options.module}").run(options)  # late, so that --help is quick
        sys.stdout.flush()
    except KeyboardInterrupt:
        note("interrupted" + "; the same command goes on from the checkpoint" * bool(options.checkpoint))
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (GpusimError, MemoryError, OSError) as error:
        note(error)
        return 2
    return 0
