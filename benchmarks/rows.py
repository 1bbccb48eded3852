"""The table that the benchmarks print."""

notes = []


def shown(seconds):
    return f"{seconds:.3f}" if seconds < 0.1 else f"{seconds:.2f}"


def row(work, size, door, ours, peer="", theirs=None):
    """A command or script is timed from start to exit, and Python after loading; peers likewise."""
    field = "work" if door == "Python" else "process"
    seconds, other = getattr(ours, field), getattr(theirs, field, None)
    against = [shown(other), f"{other / seconds:.3g}×"] if theirs else ["", ""]
    memory = f"{ours.megabytes:,.0f}" if ours.megabytes else ""
    cells = [work, size, door, shown(seconds), memory, peer, *against]
    print("| " + " | ".join(cells) + " |", flush=True)
