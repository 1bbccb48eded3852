"""Running one job in a process of its own, for its time and its peak memory."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("SYNTAXLAB_SHARED", ROOT.parent / "shared"))
WORK = ROOT / "results" / "bench"
PEERS = ROOT / ".venv-peers/bin/python"
CORPUS_PEERS = ROOT / ".venv-corpus-peers/bin/python"
PYVENE = ROOT / ".venv-pyvene/bin/python"


class Measured(NamedTuple):
    process: float
    """Seconds from start to exit."""
    work: float
    """Seconds after importing and loading."""
    megabytes: float
    """Of the largest single process."""
    result: Any
    process_cpu: float | None = None
    work_cpu: float | None = None

    def scaled(self, factor: float) -> Measured:
        """As if a job that ran on a sample had done `factor` times the work."""
        return self._replace(
            process=self.process + self.work * (factor - 1),
            work=self.work * factor,
            process_cpu=self.process_cpu + self.work_cpu * (factor - 1),
            work_cpu=self.work_cpu * factor,
        )


def run(*command: object) -> Measured:
    """Its result is its output."""
    launch = [sys.executable, "-S", ROOT / "benchmarks/launch.py", *command]
    done = subprocess.run(list(map(str, launch)), capture_output=True, text=True, cwd=ROOT)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr[-3000:]}")
    output, _, figures = done.stdout.rstrip().rpartition("\n")
    seconds, cpu, megabytes = map(float, figures.split())
    return Measured(seconds, seconds, megabytes, output, cpu, cpu)


def command(*arguments: object) -> Measured:
    return run(Path(sys.executable).with_name("syntaxlab"), *arguments)


def job(name: str, *arguments: object, python: object = sys.executable) -> Measured:
    """`name` is a function of a module here, as in `ours.count`."""
    whole = run(python, "-m", "benchmarks.measure", name, *arguments)
    work, cpu, result = json.loads(whole.result.splitlines()[-1])
    return whole._replace(work=work, work_cpu=cpu, result=result)


@contextmanager
def one_core():
    """For the processes that are started meanwhile. Only Linux can do this."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
            yield
    finally:
        os.sched_setaffinity(0, cores)


def _cpu_seconds() -> float:
    return sum(os.times()[2:4]) + time.process_time()


def write_lines(name: str, lines: list[str]) -> Path:
    (WORK / name).write_text("\n".join(lines) + "\n", "utf-8")
    return WORK / name


def read_lines(path: str) -> list[str]:
    return Path(path).read_text("utf-8").splitlines()


if __name__ == "__main__":
    from importlib import import_module

    module, function = sys.argv[1].split(".")
    timed = getattr(import_module(f"benchmarks.{module}"), function)(*sys.argv[2:])
    started, cpu = time.perf_counter(), _cpu_seconds()
    value = timed()
    print("\n" + json.dumps([time.perf_counter() - started, _cpu_seconds() - cpu, value]))
