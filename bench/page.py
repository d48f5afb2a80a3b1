"""Filling the marked tables of docs/performance.md from the results in bench/results/."""

import json
import re
import statistics
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"
RESULTS = Path(__file__).with_name("results")

_BLOCK = re.compile(r"(<!-- bench\.(\w+) ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_LOSSES = re.compile(r"(<!-- losses -->\n).*?(<!-- end -->)", re.DOTALL)
_MOST_COLUMNS = 4  # of peers; with more, only each row's fastest is shown


def sections():
    """The script and the section of each marked table."""
    return [(block[2], block[3]) for block in _BLOCK.finditer(PAGE.read_text(encoding="utf-8"))]


def path_of(script, section):
    return RESULTS / f"{script}-{section}.json"


def _saved(script, section):
    path = path_of(script, section)
    return json.loads(path.read_text()) if path.exists() else None


def _figure(value):
    return f"{float(f'{value:.3g}'):,g}" if value < 1000 else f"{float(f'{value:.3g}'):,.0f}"


def _time(seconds):
    unit, size = next((pair for pair in (("s", 1), ("ms", 1e-3)) if seconds >= pair[1]), ("µs", 1e-6))
    return f"{_figure(seconds / size)} {unit}"


def _ratio(ratio):
    text = f"{ratio:,.0f}" if ratio >= 9.95 else f"{ratio:.1f}" if ratio >= 1.05 else f"{ratio:.2f}"
    return f"{text}\N{MULTIPLICATION SIGN}"


def _peers(row):
    """Each one's time, fastest first. A name that ends in a number is one setting of a peer, whose best counts."""
    peers, scaled = {}, row.get("scaled from a few queries", [])
    for name, seconds in sorted(row["seconds"].items(), key=lambda item: item[1]):
        if name != "gpusim":
            peers.setdefault(re.sub(r" \d+$", "", name), _time(seconds) + r"\*" * (name in scaled))
    return peers


def _table(rows):
    names = sorted({name for row in rows for name in _peers(row)}, key=str.lower)
    columns = {"Work": [row["workload"] for row in rows]}
    for title, key in ("n", "n"), ("m", "window"):
        if any(row[key] for row in rows):
            columns[title] = [f"{row[key]:,}" if row[key] else "" for row in rows]
    columns["gpusim"] = [_time(row["seconds"]["gpusim"]) for row in rows]
    if len(names) > _MOST_COLUMNS:
        columns["Fastest peer"] = [", ".join(next(iter(_peers(row).items()))) for row in rows]
    else:
        columns |= {name: [_peers(row).get(name, "") for row in rows] for name in names}
    columns["Ratio"] = [_ratio(row["ratio"]) for row in rows]
    lines = [f"| {' | '.join(cells)} |\n" for cells in (columns, *zip(*columns.values(), strict=True))]
    return "".join([lines[0], "|---" + "|--:" * (len(columns) - 1) + "|\n", *lines[1:]])


def _filled(block):
    if (saved := _saved(block[2], block[3])) is None:
        return block[0]
    rows = saved["results"][block[3]]
    mean = _ratio(statistics.geometric_mean(row["ratio"] for row in rows))
    source = f"From `{block[2]}/{block[3]}` on {saved['date']}: {saved['machine']['processor']}."
    summary = f"Geometric mean: **{mean}**. " * (len(rows) > 1) + source
    return f"{block[1]}\n{_table(rows)}\n{summary}\n\n{block[4]}"


def _losses(block):
    lines = []
    for script, section in sections():
        rows = (_saved(script, section) or {"results": {section: []}})["results"][section]
        if lost := [f"{row['workload']} (n = {row['n']:,})" for row in rows if row["ratio"] < 1]:
            lines.append(f"- `{script}/{section}`: {'; '.join(lost)}\n")
    return f"{block[1]}\n{''.join(lines)}\n{block[2]}"


def text():
    return _LOSSES.sub(_losses, _BLOCK.sub(_filled, PAGE.read_text(encoding="utf-8")))
