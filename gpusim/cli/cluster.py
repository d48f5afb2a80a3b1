"""`gpusim cluster`."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

from .. import Archive, estimators, mds, split
from ..analysis.splitting import period_starts
from ..errors import InputError
from ..metrics.elastic import DTW, LCSS
from ..metrics.metric import EUCLIDEAN
from ..output.result import Panel, Result, panel
from .given import in_range, metric_of, read_file, stripped
from .notes import note
from .results import check_destinations, deliver, describe_measure

_USUAL_CLUSTERS = 8
_MOST_MAPPED = 1000  # series


def run(options: Namespace) -> None:
    check_destinations(options)
    model, table = _model(options), dict[str, Any]()
    if options.period is None:
        if options.origin is not None or options.rows is not None:
            raise InputError("--origin and --rows apply only with --period")
        archive = _read_archive(options)
        table["series"] = np.arange(len(archive))
        table |= {} if archive.names is None else {"name": np.array(archive.names, object)}
        if options.method == "autoregressive" or isinstance(getattr(model, "metric", None), DTW | LCSS):
            archive = stripped(archive)
    else:
        x = in_range(read_file(options.file, options, "recording"), options.rows, "--rows", options.file)
        archive = split(x, options.period, options.origin)
        table["start"] = period_starts(len(x), x.clock, options.period, options.origin)[0]
        table |= {"time": x.times(table["start"])} if x.clock else {}

    if options.clusters is None and getattr(model, "n_clusters", None):
        model.n_clusters = min(model.n_clusters, max(len(archive) // 4, 1))
    table["cluster"] = labels = model.fit_predict(archive)
    sizes = ", ".join(f"{size:,}" for size in np.bincount(labels[labels >= 0])[:20]) + ", ..." * (
        model.n_clusters_ > 20
    )
    note(f"{model.n_clusters_:,} cluster(s), of {sizes} series")
    facts = {"Series": archive.describe(), "Method": " ".join(repr(model).split()), "Sizes": sizes}
    facts |= {"Distance": describe_measure(model.metric, options.normalize)} if hasattr(model, "metric") else {}
    deliver(
        Result(f"Clusters in {options.file.name}", facts, table, partial(_panels, archive, model, options)), options
    )


def _read_archive(options: Namespace) -> Archive:
    archive = read_file(options.file, options, "archive")
    if len(archive) == 1:
        raise InputError(f"{options.file} holds one series; to cut it into periods and cluster those, pass --period")
    return archive


def _model(options: Namespace) -> Any:
    metric, count = metric_of(options), _USUAL_CLUSTERS if options.clusters is None else options.clusters
    method = options.method or ("kmeans" if metric == EUCLIDEAN else "kmedoids")
    seeded = {"normalize": options.normalize, "random_state": options.seed % 2**32}
    if method == "kmedoids":
        return estimators.KMedoids(count, metric=metric, device=options.device, **seeded)
    if method == "hierarchical":
        return estimators.Hierarchical(count, metric=metric, normalize=options.normalize, device=options.device)
    if metric != EUCLIDEAN or options.device not in ("auto", "cpu"):
        raise InputError("--metric, --device and --scheduler apply to --method kmedoids and hierarchical")
    if method == "energy":
        return estimators.WaveletEnergyClustering(options.clusters, relative=seeded.pop("normalize"), **seeded)
    if method != "autoregressive":
        return (estimators.KMeans if method == "kmeans" else estimators.WaveletKMeans)(count, **seeded)
    if options.clusters is not None:
        raise InputError("--method autoregressive finds the number of clusters itself; leave out -k")
    return estimators.AutoregressiveClustering()


def _panels(archive: Archive, model: Any, options: Namespace) -> list[Panel]:
    from ..plot import clusters

    height = clusters.members_height(model.n_clusters_)
    panels = [panel(height, clusters.members, archive, model, normalize=options.normalize)]
    if options.period and (dates := clusters.dates_of(archive)) is not None:
        panels.append(panel(clusters.calendar_height(dates), clusters.calendar, dates, model))
    if len(getattr(model, "linkage_", ())):
        panels.append(panel(clusters.TREE_HEIGHT, clusters.dendrogram, model, archive.names))
    elif len(panels) == 1 and len(archive) > 1:
        some = slice(None, None, -(-len(archive) // _MOST_MAPPED))
        points = mds(archive.values[some], getattr(model, "metric", EUCLIDEAN), normalize=options.normalize)
        panels.append(panel(clusters.MAP_HEIGHT, clusters.mds, points, model.labels_[some]))
    return panels
