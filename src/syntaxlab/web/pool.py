"""Worker processes, so that any task can be stopped, and none holds up the server."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from syntaxlab.web.tasks import MOST_WORKERS, TASKS, Lane
from syntaxlab.web.workspace import Workspace

Process = asyncio.subprocess.Process
Tell = Callable[[bytes], None]
_LONGEST_LINE = 1 << 28
_GRACE_SECONDS = 3
# A worker whose task was just cancelled is soon free, and has counts that a new one would lack.
_WAIT_SECONDS = 0.2
_DIED = "The worker process ended, most often for want of memory. Finished work is kept."


def is_last(line: bytes) -> bool:
    return line.splitlines()[-1].startswith(b'{"end"')


def failure(message: str) -> bytes:
    """The events of a task that ended thus."""
    return _line({"error": {"message": message}}) + _line({"end": {"warnings": []}})


def _line(value: Any) -> bytes:
    return json.dumps(value).encode() + b"\n"


class Pool:
    def __init__(self, workspace: Workspace, time_limit: float) -> None:
        self.workspace = workspace
        self.time_limit = time_limit
        self._idle = {lane: asyncio.LifoQueue[Process]() for lane in Lane}
        self._slots = {lane: asyncio.Semaphore(MOST_WORKERS[lane]) for lane in Lane}
        self._processes: dict[Process, Lane] = {}
        self._tidying: set[asyncio.Task[None]] = set()

    async def warm(self) -> None:
        for lane in (Lane.FILES, Lane.PAGES, Lane.COUNTS):
            self._idle[lane].put_nowait(await self._started(lane))

    async def close(self) -> None:
        await asyncio.gather(*map(self._end, list(self._processes)))

    async def do(self, name: str, asked: Any, tell: Tell) -> None:
        """`tell` gets each event's line. Cancelling this stops the task."""
        task = TASKS[name]
        limit = task.patience and task.patience * self.time_limit
        async with self._slots[task.lane]:
            process = await self._free(task.lane)
            has_ended = False
            try:
                async with asyncio.timeout(limit):
                    await _send(process, [name, asked])
                    await _relay(process, tell)
                has_ended = True
            except TimeoutError:
                tell(failure(_too_slow(limit)))
            except EOFError, ConnectionError, ValueError:
                tell(failure(_DIED))
            finally:
                # In a task of its own, which no later cancelling reaches.
                tidying = asyncio.create_task((self._release if has_ended else self._stop)(process))
                self._tidying.add(tidying)
                tidying.add_done_callback(self._tidying.discard)
                await asyncio.shield(tidying)

    async def _free(self, lane: Lane) -> Process:
        with suppress(TimeoutError):
            async with asyncio.timeout(_WAIT_SECONDS if lane in self._processes.values() else 0):
                while (process := await self._idle[lane].get()).returncode is not None:
                    del self._processes[process]
                return process
        return await self._started(lane)

    async def _started(self, lane: Lane) -> Process:
        # With -P, no file in the working folder is taken for a module.
        command = [sys.executable, "-P", "-m", "syntaxlab.web.worker", lane.name]
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, limit=_LONGEST_LINE
        )
        self._processes[process] = lane
        await _send(process, asdict(self.workspace))
        return process

    async def _release(self, process: Process) -> None:
        lane = self._processes.get(process)
        if lane is Lane.RUNS:  # That frees its models' memory.
            await self._end(process)
        elif lane:
            self._idle[lane].put_nowait(process)

    async def _stop(self, process: Process) -> None:
        """As by Ctrl-C, which lets it tidy up and stay."""
        try:
            async with asyncio.timeout(_GRACE_SECONDS):
                os.kill(process.pid, signal.SIGINT)
                await _relay(process, lambda _: None)
        except EOFError, OSError, ValueError:
            await self._end(process, grace=0)
        else:
            await self._release(process)

    async def _end(self, process: Process, grace: float = _GRACE_SECONDS) -> None:
        self._processes.pop(process, None)
        assert process.stdin
        process.stdin.close()
        with suppress(OSError):
            async with asyncio.timeout(grace):
                os.kill(process.pid, signal.SIGINT)
                await process.wait()
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def _too_slow(limit: float | None) -> str:
    return (
        f"This was stopped at its limit of {limit:g} seconds. Link the request's nodes with edges, "
        "choose fewer corpora, or start the workbench with a higher --time-limit."
    )


async def _send(process: Process, value: Any) -> None:
    assert process.stdin
    process.stdin.write(_line(value))
    await process.stdin.drain()


async def _relay(process: Process, tell: Tell) -> None:
    """Up to the end of the task."""
    assert process.stdout
    while line := await process.stdout.readline():
        tell(line)
        if is_last(line):
            return
    raise EOFError
