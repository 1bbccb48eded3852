"""The workbench's routes."""

import asyncio
import base64
import hashlib
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from syntaxlab.errors import InputError
from syntaxlab.files import atomic, parse_json
from syntaxlab.web.pool import Pool, failure, is_last
from syntaxlab.web.running import Running
from syntaxlab.web.tasks import RUN, TASKS
from syntaxlab.web.workspace import EXPORTS, RESULTS, UPLOADS, check_upload, own_path

_STATIC = Path(__file__).parent / "static"
MAX_BODY = 4 << 20
_REPORT = Path(__file__).parents[1] / "report/templates/report.html"


class Workbench:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.running = Running(pool)
        self._doing: set[asyncio.Task[None]] = set()

    def app(self, token: str) -> Starlette:
        routes = [
            Route("/ask/{name}", self._ask, methods=["POST"]),
            Route("/run", self._run, methods=["GET", "POST", "DELETE"]),
            Route("/upload/{name}", _upload, methods=["PUT"]),
            Route("/files/{path:path}", _file),
            Mount("/", StaticFiles(directory=_STATIC, html=True)),
        ]
        return Starlette(
            routes=[Mount(f"/{token}", routes=routes)],
            exception_handlers={InputError: _refused, OSError: _refused},
            lifespan=self._lifespan,
        )

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        await self.pool.warm()
        yield
        await self.pool.close()

    async def _ask(self, request: Request) -> Response:
        name = request.path_params["name"]
        if name not in TASKS or name == RUN:
            raise HTTPException(404)
        events = self._events(name, await _asked(request))
        return StreamingResponse(events, media_type="application/x-ndjson")

    async def _events(self, name: str, asked: dict[str, Any]) -> AsyncIterator[bytes]:
        """A page that stops listening cancels the task."""
        lines = asyncio.Queue[bytes]()
        doing = asyncio.create_task(self.pool.do(name, asked, lines.put_nowait))
        self._doing.add(doing)
        doing.add_done_callback(self._doing.discard)
        doing.add_done_callback(lambda _: lines.put_nowait(b""))
        try:
            while line := await lines.get():
                yield line
                if is_last(line):
                    break
        finally:
            doing.cancel()

    async def _run(self, request: Request) -> Response:
        if request.method == "POST":
            self.running.start(await _asked(request))
        elif request.method == "DELETE":
            self.running.cancel()
        return JSONResponse(asdict(self.running.state))


async def _asked(request: Request) -> dict[str, Any]:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY:
            raise InputError(f"That is over the limit of {MAX_BODY >> 20} MB of text.")
    asked = parse_json(body.decode(errors="replace") or "{}", "The page's request")
    if not isinstance(asked, dict):
        raise InputError("The page's request is not an object.")
    return asked


async def _upload(request: Request) -> Response:
    name = request.path_params["name"]
    path = check_upload(name)
    with atomic(path, overwrite=False) as partial, partial.open("wb") as file:
        async for chunk in request.stream():
            file.write(chunk)
    return JSONResponse({"name": f"{UPLOADS}/{name}"})


@cache
def _inert() -> dict[str, str]:
    """A file in the working folder may be anyone's, so it loads nothing, and runs no script but
    the one that every report has."""
    [script] = re.findall(rb"(?s)<script>(.*)</script>", _REPORT.read_bytes().replace(b"\r", b""))
    digest = base64.b64encode(hashlib.sha256(script).digest()).decode()
    allowed = f"style-src 'unsafe-inline'; img-src data:; script-src 'sha256-{digest}'"
    return {"Content-Security-Policy": f"sandbox allow-scripts; default-src 'none'; {allowed}"}


async def _file(request: Request) -> Response:
    """An export, or part of a run."""
    path = own_path(request.path_params["path"])
    if not path.is_file():
        raise HTTPException(404)
    if path.is_relative_to(own_path(EXPORTS)):
        return FileResponse(path, filename=path.name, headers=_inert())
    if path.is_relative_to(own_path(RESULTS)):
        return FileResponse(path, headers=_inert())
    raise HTTPException(404)


def _refused(_: Request, error: Exception) -> Response:
    return Response(failure(str(error)), 400, media_type="application/x-ndjson")
