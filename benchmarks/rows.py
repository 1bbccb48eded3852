"""The table that the benchmarks print: for each row, the median of its runs."""

from collections import defaultdict
from statistics import median

HEADER = """\
| Work | Input | Through | Seconds | Peak MB | Peer | Its seconds | Ratio | By CPU time |
|---|---|---|--:|--:|---|--:|--:|--:|"""
notes = []
_runs = defaultdict(list)


def row(work, size, door, ours, peer="", theirs=None):
    """A command or script is timed from start to exit, and Python after loading; peers likewise."""
    field = "work" if door == "Python" else "process"
    seconds, other = getattr(ours, field), getattr(theirs, field, None)
    cpu, other_cpu = getattr(ours, f"{field}_cpu"), getattr(theirs, f"{field}_cpu", None)
    ratios = [theirs and other / seconds, cpu and other_cpu and other_cpu / cpu]
    _runs[work, size, door, peer].append([seconds, ours.megabytes, other, *ratios])


def _seconds(value):
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def print_rows():
    formats = [_seconds, "{:,.0f}".format, _seconds, "{:.3g}×".format, "{:.3g}×".format]
    for (work, size, door, peer), runs in _runs.items():
        columns = zip(formats, zip(*runs, strict=True), strict=True)
        figures = [shown(median(values)) if all(values) else "" for shown, values in columns]
        cells = [work, size, door, *figures[:2], peer, *figures[2:]]
        print("| " + " | ".join(cells) + " |", flush=True)
    _runs.clear()
