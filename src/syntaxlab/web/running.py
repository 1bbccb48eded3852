"""The study that is being run. It goes on when its page is closed or reloaded."""

import asyncio
import json
from dataclasses import dataclass, field
from typing import Any

from syntaxlab.errors import InputError
from syntaxlab.web.pool import Pool
from syntaxlab.web.tasks import RUN


@dataclass
class RunState:
    file: str | None = None
    is_running: bool = False
    is_cancelled: bool = False
    events: dict[str, Any] = field(default_factory=dict)
    """The last of each kind."""


class Running:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.state = RunState()
        self._task: asyncio.Task[None] | None = None

    def start(self, asked: dict[str, Any]) -> None:
        if self.state.is_running:
            raise InputError(f"{self.state.file} is running. Wait for it, or cancel it.")
        state = self.state = RunState(asked.get("file"), is_running=True)

        def note(lines: bytes) -> None:
            for line in lines.splitlines():
                state.events.update(json.loads(line))

        self._task = asyncio.create_task(self.pool.do(RUN, asked, note))
        self._task.add_done_callback(lambda _: setattr(state, "is_running", False))

    def cancel(self) -> None:
        if self._task and self.state.is_running and not self.state.is_cancelled:
            self.state.is_cancelled = True
            self._task.cancel()
