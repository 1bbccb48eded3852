"""A process that does tasks, one at a time. It reads each as a line of JSON, and writes a line
for each event: `progress`, a `result`, an `error`, and last the `end`."""

import errno
import json
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Iterator
from importlib import import_module
from types import FrameType
from typing import Any, BinaryIO, get_type_hints

from pydantic_core import to_json

from syntaxlab.errors import InputError, SyntaxlabWarning, recording_warnings
from syntaxlab.progress import watching
from syntaxlab.web.tasks import TASKS, Lane
from syntaxlab.web.workspace import Workspace

_RETRY_SECONDS = 0.05
_WARMED = {Lane.PAGES: ["matches"], Lane.COUNTS: ["matches", "clusters"]}


class Worker:
    def __init__(self, workspace: Workspace, output: BinaryIO) -> None:
        self.workspace = workspace
        self._output = output
        self._writing = threading.Lock()
        self._is_working = False
        self._task_number = 0

    def interrupt(self, _: int, frame: FrameType | None) -> None:
        """A request to stop may come just after the task has ended."""
        if not self._is_working:
            return
        if _is_importing(frame):  # A library that is half imported would stay broken.
            threading.Timer(_RETRY_SECONDS, self._interrupt_again, [self._task_number]).start()
            return
        self._is_working = False
        raise KeyboardInterrupt

    def _interrupt_again(self, task_number: int) -> None:
        if task_number == self._task_number:
            os.kill(os.getpid(), signal.SIGINT)

    def _send(self, **event: Any) -> None:
        line = to_json(event, inf_nan_mode="null") + b"\n"
        with self._writing:
            self._output.write(line)
            self._output.flush()

    def do(self, name: str, asked: Any) -> None:
        with recording_warnings() as warned, watching(lambda step: self._send(progress=step)):
            try:
                try:
                    self._is_working = True
                    for result in self._results(name, asked):
                        self._send(result=result)
                finally:
                    self._task_number += 1
                    self._is_working = False
            except KeyboardInterrupt:
                self._send(error={"message": "Cancelled."})
            except Exception as error:  # The page must hear of it, whatever it is.
                self._send(error=_described(error))
        self._send(end={"warnings": warned})

    def _results(self, name: str, asked: Any) -> Iterator[Any]:
        function = getattr(_answers(TASKS[name].module), name)
        schema = get_type_hints(function).get("asked")
        arguments = [schema.checked(asked, "The page's request")] if schema else []
        answer = function(self.workspace, *arguments)
        yield from answer if isinstance(answer, Iterator) else [answer]


def _is_importing(frame: FrameType | None) -> bool:
    files = (own.f_code.co_filename for own, _ in traceback.walk_stack(frame))
    return any(file.startswith("<frozen importlib") for file in files)


def _answers(module: str) -> Any:
    return import_module(f"syntaxlab.web.answers.{module}")


def _described(error: Exception) -> dict[str, Any]:
    if isinstance(error, InputError):
        return {"message": str(error), "at": error.at and error.at._asdict()}
    if isinstance(error, OSError) and error.errno in errno.errorcode:
        return {"message": f"{error.filename or 'A file could not be used'}: {error.strerror}."}
    traceback.print_exception(error)
    return {"message": f"A fault in syntaxlab: {error!r:.300}. The terminal has the details."}


def _leave_with(server: int) -> None:
    """A server that is killed cannot stop its workers."""
    while os.getppid() == server:
        time.sleep(1)
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(2)
    os._exit(1)


def main(lane: Lane, workspace: Workspace) -> None:
    # Whatever a library prints must not get between the events.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    warnings.simplefilter("ignore", SyntaxlabWarning)
    worker = Worker(workspace, output)
    signal.signal(signal.SIGINT, worker.interrupt)
    threading.Thread(target=_leave_with, args=[os.getppid()], daemon=True).start()
    for module in _WARMED.get(lane, []):
        _answers(module)
    for line in sys.stdin.buffer:
        worker.do(*json.loads(line))


if __name__ == "__main__":
    main(Lane[sys.argv[1]], Workspace(**json.loads(sys.stdin.buffer.readline())))
