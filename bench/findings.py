"""Time what is built on profiles beside STUMPY, on the CPU. All sections take about 6 minutes."""

import warnings
from functools import partial

import numpy as np

import gpusim
import gpusim.stumpy
from tests import recordings

from . import timing
from .workloads import Workload


def series(data, n):
    return Workload(data, 0, n).series()[0]


def race(name, n, window, ours, theirs, agree, peer="stumpy"):
    """`agree` turns the two results into two arrays, which must match."""
    results, seconds = [], {}
    for key, call in ("gpusim", ours), (peer, theirs):
        seconds[key] = timing.median_seconds(lambda call=call: results.append(call()), budget=1)
        del results[len(seconds) :]
    np.testing.assert_allclose(*(np.asarray(one, float) for one in agree(*results)), rtol=1e-5, atol=1e-3)
    return timing.result_row(name, n, window, seconds)


def _pair(x):
    return x[: len(x) // 2], x[len(x) // 2 :]


def _channels(x, count):
    return x[: len(x) // count * count].reshape(count, -1)


def _guided(stumpy, x, m):
    """As in STUMPY's tutorial, with the annotation at hand."""
    annotation = gpusim.annotate.complexity(x, m)

    def theirs():
        profile = stumpy.stump(x, m).P_
        return profile[np.argmin(profile + (1 - annotation) * profile.max())]

    return lambda: gpusim.motifs(x, m, 1, annotation=annotation).distance[0], theirs


def _pan(stumpy, x, m):
    def theirs():
        pan = stumpy.stimp(x, m, m + 70, 10, percentage=1.0, pre_scrump=False)
        for _ in pan.M_:
            pan.update()
        return sorted(profile.min() / np.sqrt(length) for profile, length in zip(pan.P_, pan.M_, strict=True))

    return lambda: sorted(gpusim.pan_profile(x, range(m, m + 71, 10), len(x)).lowest.min(axis=1)), theirs


def _features(stumpy):
    """For each: a function of (x, window) that gives our call and STUMPY's, with results that must match."""

    def adapted(call):
        return lambda x, m: (partial(call, gpusim.stumpy, x, m), partial(call, stumpy, x, m))

    def both(ours, theirs):
        return lambda x, m: (partial(ours, x, m), partial(theirs, x, m))

    return {
        "guided motif": partial(_guided, stumpy),
        "pan profile, 8 lengths": partial(_pan, stumpy),
        "k = 5": both(lambda x, m: gpusim.matrix_profile(x, m, k=5).distances, lambda x, m: stumpy.stump(x, m, k=5).P_),
        "3 channels": adapted(lambda module, x, m: module.mstump(_channels(x, 3), m)[0]),
        "12 channels": adapted(lambda module, x, m: module.mstump(_channels(x, 12), m)[0]),
        "regimes": both(
            lambda x, m: len(gpusim.regimes(x, m).curve), lambda x, m: len(stumpy.fluss(stumpy.stump(x, m).I_, m, 2)[0])
        ),
        "chains": both(
            lambda x, m: gpusim.chains(x, m).length[0], lambda x, m: len(stumpy.allc(*stumpy.stump(x, m)[:, 2:].T)[1])
        ),
        "snippets": both(
            lambda x, m: gpusim.snippets(x, m).start, lambda x, m: stumpy.snippets(x, m, 3, percentage=0.5)[1]
        ),
        "snippets, whole windows": both(
            lambda x, m: gpusim.snippets(x, m, subwindow=m).start, lambda x, m: stumpy.snippets(x, m, 3)[1]
        ),
        "consensus of 6": both(
            lambda x, m: gpusim.consensus_motif(_channels(x, 6), m).distance.max(),
            lambda x, m: stumpy.ostinato(list(_channels(x, 6)), m)[0],
        ),
        "MPdist": both(lambda x, m: gpusim.mpdist(*_pair(x), m), lambda x, m: stumpy.mpdist(*_pair(x), m)),
        "stump": adapted(lambda module, x, m: module.stump(x, m).P_),
        "mass": adapted(lambda module, x, m: module.mass(x[99 : 99 + m], x)),
        "match": adapted(lambda module, x, m: module.match(x[99 : 99 + m], x, max_matches=10)),
        "motifs": adapted(
            lambda module, x, m: module.motifs(x, _profile(x, m), max_motifs=3, cutoff=np.inf)[0],
        ),
    }


_profiles = {}


def _profile(x, m):
    if (len(x), m) not in _profiles:
        _profiles[len(x), m] = gpusim.matrix_profile(x, m).distances
    return _profiles[len(x), m]


# All samples together, where there are several channels or recordings.
_LARGE = {"pan profile, 8 lengths": 2**15, "3 channels": 30_000, "12 channels": 60_000, "snippets": 20_000}
_LARGE |= {"snippets, whole windows": 2**16, "consensus of 6": 2**17, "MPdist": 2**17}
_LARGE |= dict.fromkeys(("mass", "match", "motifs"), 650_000)
_SMALL = {"3 channels": 1500, "12 channels": 3600, "consensus of 6": 1800}


def features(sizes, usual, window):
    import stumpy

    for name, calls in _features(stumpy).items():
        for call in calls(series("random walk", 1200), 20):  # compiles
            call()
        x = series("MIT-BIH 208", n := sizes.get(name, usual))
        ours, theirs = calls(x, window)
        ours()
        yield race(name, n, window, ours, theirs, lambda *results: results)


def streams():
    """The profile is read after every block. STUMPY leaves neighbours that have left the history in place."""
    import stumpy

    stumpy.stumpi(series("random walk", 100), 8).update(0.0)  # both sides compile before they are timed
    compiled = gpusim.StreamingProfile(8, 100)
    for part in np.split(series("random walk", 120), range(100, 120)):
        compiled.append(part)
        assert len(compiled.distances)
    for n, m, blocks in (100_000, 256, (1000, 100, 10, 1)), (1000, 50, (100, 10, 1)):
        x = series("MIT-BIH 208", n + 2000)
        start = gpusim.stumpy.stump(x[:n], m)
        for sliding in False, True:
            for block in blocks:
                ours, theirs = (
                    gpusim.StreamingProfile(m, n if sliding else None),
                    stumpy.stumpi(x[:n], m, sliding, mp=start),
                )
                ours.append(x[:n])
                ours.snapshot()
                parts = x[n : n + min(100 * block, 2000)].reshape(-1, block)

                def feed_ours(ours=ours, parts=parts):
                    return [ours.append(part) or ours.distances[-1] for part in parts][-1]

                def feed_theirs(theirs=theirs, parts=parts):
                    return [[*map(theirs.update, part), theirs.P_[-1]][-1] for part in parts][-1]

                seconds = {
                    key: timing.median_seconds(feed, 1e-9) / len(parts)
                    for key, feed in (("gpusim", feed_ours), ("stumpy", feed_theirs))
                }
                np.testing.assert_allclose(ours.distances[-1], theirs.P_[-1], rtol=1e-5)
                yield timing.result_row(f"{'sliding' if sliding else 'growing'}, blocks of {block}", n, m, seconds)


def costs():
    """Of other profiles, as multiples of the plain one."""
    for case in (Workload(data, 256) for data in ("MIT-BIH 100", "EEG", "seismic", "random walk", "white noise")):
        x, seconds = case.series()[0], {}
        variants = {"plain": {}, "k = 2": {"k": 2}, "k = 5": {"k": 5}, "left": {"direction": "left"}}
        variants |= {"right": {"direction": "right"}, "left, k = 5": {"direction": "left", "k": 5}}
        for name, options in variants.items():
            (call := partial(gpusim.matrix_profile, x, case.window, device="cpu", **options))()
            seconds[name] = timing.median_seconds(call, 1)
        multiples = {name: round(value / seconds["plain"], 2) for name, value in seconds.items()}
        yield {"workload": str(case), "n": case.n, "window": case.window, "seconds": seconds, "multiples": multiples}


def few():
    """The top three in one call, beside the whole profile and then the same three."""
    cases = [("MIT-BIH 100", 256), ("MIT-BIH 208", 1024), ("EEG", 256), ("EEG", 1024)]
    for n in 2**17, 650_000:
        for data, m in cases + [("white noise", 256)] * (n == 2**17):
            x = series(data, n)
            for find in gpusim.motifs, gpusim.discords:
                (ours := partial(find, x, m, device="cpu"))()

                def whole(x=x, m=m, find=find):
                    return getattr(gpusim.matrix_profile(x, m, device="cpu"), find.__name__)()

                name = f"{find.__name__}, {data}"
                yield race(name, n, m, ours, whole, lambda *tables: [one.distance for one in tables], "whole profile")


def on_device(device):
    """For the GPU script, which has no peer for these."""
    x = series("random walk", 2**20)
    calls = {
        "k = 5": (len(x), partial(gpusim.matrix_profile, x, k=5)),
        "motifs": (len(x), partial(gpusim.motifs, x)),
        "discords": (len(x), partial(gpusim.discords, x)),
        "4 channels": (2**17, partial(gpusim.multichannel_profile, _channels(x[: 2**17], 4))),
    }
    for name, (n, call) in calls.items():
        (timed := partial(call, 256, device=device))()
        yield timing.result_row(name, n, 256, {"gpusim": timing.median_seconds(timed, 0.5)})


def main():
    if not recordings.FOLDER.is_dir():
        raise SystemExit("This script needs the public recordings; see docs/development.md")
    warnings.simplefilter("ignore", UserWarning)
    sections = {"large": partial(features, _LARGE, 2**16, 256), "small": partial(features, _SMALL, 1000, 50)}
    timing.main(__doc__, sections | {one.__name__: one for one in (streams, costs, few)}, "build/bench-findings.json")


if __name__ == "__main__":
    main()
