"""A process that does tasks, one at a time. It reads each as a line of JSON, and writes a line
for each event: `progress`, a `result`, an `error`, and last the `end`."""

import errno
import json
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from importlib import import_module
from typing import Any, BinaryIO, get_type_hints

from pydantic_core import to_json

from syntaxlab.errors import InputError, SyntaxlabWarning, recording_warnings
from syntaxlab.progress import watching
from syntaxlab.web.tasks import TASKS, Lane
from syntaxlab.web.workspace import Workspace

_WARMED = {Lane.PAGES: ["matches"], Lane.COUNTS: ["matches", "clusters"]}


class Worker:
    def __init__(self, workspace: Workspace, output: BinaryIO) -> None:
        self.workspace = workspace
        self._output = output
        self._writing = threading.Lock()
        self._is_working = False

    def interrupt(self, *_: object) -> None:
        """A request to stop may come just after the task has ended."""
        if self._is_working:
            self._is_working = False
            raise KeyboardInterrupt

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


def _answers(module: str) -> Any:
    return import_module(f"syntaxlab.web.answers.{module}")


def _described(error: Exception) -> dict[str, Any]:
    if isinstance(error, InputError):
        return {"message": str(error), "at": error.at and error.at._asdict()}
    if isinstance(error, OSError) and error.errno in errno.errorcode:
        return {"message": f"{error.filename or 'A file could not be used'}: {error.strerror}."}
    traceback.print_exception(error)
    return {"message": f"A fault in syntaxlab: {error!r:.300}. The terminal has the details."}


def main(lane: Lane, workspace: Workspace) -> None:
    # Whatever a library prints must not get between the events.
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    warnings.simplefilter("ignore", SyntaxlabWarning)
    worker = Worker(workspace, output)
    signal.signal(signal.SIGINT, worker.interrupt)
    for module in _WARMED.get(lane, []):
        _answers(module)
    for line in sys.stdin.buffer:
        worker.do(*json.loads(line))


if __name__ == "__main__":
    main(Lane[sys.argv[1]], Workspace(**json.loads(sys.stdin.buffer.readline())))
