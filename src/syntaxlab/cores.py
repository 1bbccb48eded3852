"""How much of the machine this process may use."""

from functools import cache

lazy from loky import cpu_count


@cache
def usable_cores() -> int:
    """Under SLURM or a container's quota, fewer than the machine has."""
    return int(cpu_count())


@cache
def reuse_freed_memory() -> None:
    """glibc hands back to the system whatever is freed, up to the size of the largest block that it
    has seen freed. Arrays of a few megabytes then spend a fifth of their time on page faults."""
    bytes(31 << 20)
