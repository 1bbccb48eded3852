"""A workbench of a test's own."""

import json
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx


class Served(NamedTuple):
    address: str
    folder: Path
    process: subprocess.Popen

    def events(self, name, **asked):
        reply = httpx.post(f"{self.address}ask/{name}", json=asked, timeout=120, trust_env=False)
        return list(map(json.loads, reply.text.splitlines()))

    def results(self, name, **asked):
        events = self.events(name, **asked)
        assert not [event for event in events if "error" in event]
        return [event["result"] for event in events if "result" in event]

    def error(self, name, **asked):
        [message] = [e["error"]["message"] for e in self.events(name, **asked) if "error" in e]
        return message


@contextmanager
def served(folder, *arguments):
    command = [sys.executable, "-P", "-m", "syntaxlab", "serve", "--no-browser", "--port", "0"]
    with subprocess.Popen(
        [*command, *map(str, arguments)], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Served(process.stdout.readline().strip(), Path(folder), process)
        finally:
            process.send_signal(signal.SIGTERM)
