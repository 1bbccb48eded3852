"""Starting the workbench."""

import secrets
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

import uvicorn

from syntaxlab.errors import InputError
from syntaxlab.web.app import Workbench
from syntaxlab.web.guard import Guard
from syntaxlab.web.pool import Pool
from syntaxlab.web.workspace import Workspace

_HOST = "127.0.0.1"
_USUAL_PORT = 8427


def serve(
    workspace: Workspace,
    port: int | None,
    time_limit: float,
    opens_browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Until Ctrl-C. `announce` is given the address as soon as that can be opened."""
    with _listening(port) as listener:
        port = int(listener.getsockname()[1])
        token = secrets.token_urlsafe(16)
        app = Guard(Workbench(Pool(workspace, time_limit)).app(token), token, port)
        address = f"http://{_HOST}:{port}/{token}/"
        announce(address)
        if opens_browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        config = uvicorn.Config(
            app, log_level="warning", ws="none", proxy_headers=False, timeout_graceful_shutdown=1
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listening(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server((_HOST, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is not None:
            raise InputError(
                f"Cannot listen on port {port}: {error.strerror}. Name another --port."
            ) from None
        listener = socket.create_server((_HOST, 0))
    # Or each short line of an answer would wait for the last one's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
