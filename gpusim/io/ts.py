"""The .ts files of the UCR and UEA archives: a line for each series, with colons between channels and label."""

from pathlib import Path

import numpy as np

from ..errors import InputError
from ..series.archive import Archive, stacked
from ..series.recording import take_channels
from .columns import choose_columns
from .loading import load_text
from .options import Options


def read_ts(path: Path, options: Options) -> Archive:
    lines = enumerate(load_text(path, options.encoding)[:].removeprefix(b"\xef\xbb\xbf").splitlines(), 1)
    flags = {}
    for _, line in lines:
        if (words := line.lower().split())[:1] == [b"@data"]:
            break
        flags[b"".join(words[:1])] = words[1:2] == [b"true"]
    if flags.get(b"@timestamps"):
        raise InputError(
            f"{path} has timestamps in its series; save it as a long table, with an id, a time and a value"
        )
    labelled = flags.get(b"@classlabel") or flags.get(b"@targetlabel")

    series, labels = [], []
    for number, line in lines:
        if line.strip():
            channels = line.strip().split(b":")
            try:
                labels.append(channels.pop().strip().decode() if labelled else "")
                series.append(np.array([one.replace(b"?", b"nan").split(b",") for one in channels], float))
            except ValueError as error:
                raise InputError(f"{path}, line {number}: channels must be numbers, of one length ({error})") from None
            if not channels or len(channels) != len(series[0]):
                raise InputError(f"{path}, line {number}: {len(channels)} channel(s), or no label at the end")
    if not series:
        raise InputError(f"{path} has no series after a line with @data")
    places = list(range(len(series[0])))
    places = (
        choose_columns(path, options, list(map(str, places)), places, False, "channel") if options.columns else places
    )
    return Archive(stacked([take_channels(one, places) for one in series]), None, _typed(labels) if labelled else None)


def _typed(labels: list[str]) -> np.ndarray:
    for kind in np.int64, float:
        try:
            return np.array(labels, kind)
        except (ValueError, OverflowError):
            continue
    return np.array(labels, object)
