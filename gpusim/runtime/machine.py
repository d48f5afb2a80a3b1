"""The CPUs and the memory that this process may use, within a container's limits."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def count_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _groups("cpu"):
        quota = _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us") + _numbers(
            group / "cpu.cfs_period_us"
        )
        if len(quota) == 2:
            cpus = min(cpus, math.ceil(quota[0] / quota[1]))
    return cpus


def total_memory() -> int:
    import psutil

    limits = (group / name for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes"))
    return min([psutil.virtual_memory().total, *(limit for path in limits for limit in _numbers(path))])


def _groups(controller: str) -> Iterator[Path]:
    """The process's own control groups and all above them, in version 2 and in version 1."""
    with suppress(OSError):
        for line in OWN_GROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (GROUPS / (controller if controllers else "") / group for group in (own, *own.parents))


def _numbers(path: Path) -> list[int]:
    """None of them where there is no limit, which is spelled "max" or -1."""
    try:
        words = path.read_text().split()
    except OSError:
        return []
    return list(map(int, words)) if all(map(str.isdecimal, words)) else []
