"""The annotation that the options of `motifs` and `discords` ask for."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial

import numpy as np

from .. import annotate
from ..errors import InputError
from ..io.options import Options
from ..io.read import read_with
from ..profile.annotation import as_annotation
from ..profile.request import is_several
from ..series.recording import Recording

Builder = Callable[[int], np.ndarray | None]


def annotation_of(options: Namespace, recording: Recording, companions: Recording | None) -> Builder | None:
    """A function of the window length. What applies to a channel is applied to each."""
    for option, needed in ("motion_limit", "motion"), ("stop_radius", "stop_pattern"):
        if getattr(options, option) is not None and not getattr(options, needed):
            raise InputError(f"--{option} applies only with --{needed}".replace("_", "-"))

    builders: list[Builder] = []
    channels = np.atleast_2d(recording.values)
    if options.motion:
        builders.append(partial(annotate.motion, companions, limit=options.motion_limit))
    if options.clipping:
        builders += [partial(annotate.clipping, x) for x in channels]
    if options.complexity:
        builders += [partial(annotate.complexity, x, normalize=options.normalize) for x in channels]
    for path in options.stop_pattern or []:
        shared = {"radius": options.stop_radius, "normalize": options.normalize, "device": options.device}
        patterns = np.atleast_2d(read_with(path, Options(options.column, "recording", or_only=True)).values)
        builders += [
            partial(annotate.stop_pattern, x, pattern=one, **shared) for x, one in zip(channels, patterns, strict=True)
        ]
    if options.avoid:
        builders.append(partial(annotate.avoid, recording, ranges=options.avoid))
    if options.prefer:
        builders.append(partial(annotate.prefer, recording, ranges=options.prefer))
    if options.annotation:
        if options.window is None or is_several(options.window):
            raise InputError("--annotation fits only one length of window; give that with --window")
        own = read_with(options.annotation, Options(kind="recording")).values
        builders.append(lambda window: as_annotation(own, channels.shape[1] - window + 1, window))
    return (lambda window: np.prod([np.asarray(build(window)) for build in builders], axis=0)) if builders else None
