"""Where a command runs, and its dry run."""

import json
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from ..analysis.estimating import estimate
from ..errors import DeviceError, InputError
from ..io.libraries import extra

_PATIENCE = 10  # seconds


@contextmanager
def connected(options: Namespace) -> Iterator[None]:
    """With a scheduler, the device is its client."""
    if options.scheduler is None:
        yield
        return
    if options.device != "auto":
        raise InputError("--scheduler leaves the device to each worker; leave out --device")
    distributed = extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(options.scheduler, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise DeviceError(f"no Dask scheduler answers at {options.scheduler}: {error}") from None
    with client:
        options.device = client
        yield


def print_estimate(options: Namespace, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
    found = estimate(function, *arguments, **keywords)
    print(json.dumps(asdict(found)) if options.json else found)
