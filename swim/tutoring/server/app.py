"""The routes: OpenAI's models and chat completions, and the page."""

import asyncio
import time
from concurrent.futures import Future
from importlib.resources import files
from typing import Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from swim.tutoring.server.access import check_key, check_source, limited_body
from swim.tutoring.server.batcher import Batcher
from swim.tutoring.server.errors import HANDLED, error_response
from swim.tutoring.server.replies import Completion
from swim.tutoring.server.request import ChatRequest

PAGE = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
SECONDS_TO_FINISH = 5
"""What is left to waiting requests after Ctrl-C."""
SECONDS_KEPT_ALIVE = 75
"""Longer than clients keep an idle connection, or a request could be sent on one just as it is closed."""


def make_server(batcher: Batcher, key: str = "") -> uvicorn.Server:
    async def from_allowed_source(request: Request) -> None:
        check_source(request, key)

    async def with_key(request: Request) -> None:
        check_key(request, key)

    app = FastAPI(
        openapi_url=None,
        dependencies=[Depends(from_allowed_source)],
        exception_handlers=dict.fromkeys(HANDLED, error_response),
    )
    app.include_router(_api(batcher), prefix="/v1", dependencies=[Depends(with_key)])
    for path in PAGE:
        app.get(path)(_page_file)
    timeouts: dict[str, Any] = {
        "timeout_graceful_shutdown": SECONDS_TO_FINISH,
        "timeout_keep_alive": SECONDS_KEPT_ALIVE,
    }
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", **timeouts))


def _api(batcher: Batcher) -> APIRouter:
    api, classroom, started = APIRouter(), batcher.classroom, int(time.time())

    @api.get("/models/{name:path}")
    async def model(name: str) -> dict[str, Any]:
        classroom.require(name)
        return {"id": name, "object": "model", "created": started, "owned_by": "swim"}

    @api.get("/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [await model(name) for name in classroom.names]}

    @api.get("/tasks")
    async def tasks() -> dict[str, Any]:
        return {"object": "list", "data": classroom.tasks()}

    @api.post("/chat/completions")
    async def complete(request: Request) -> Response:
        try:
            asked = ChatRequest.model_validate_json(await limited_body(request))
            completion = await _while_connected(request, batcher.submit(asked))
        except ClientDisconnect:
            return Response(status_code=400)
        if asked.stream:
            return Response("".join(completion.events()), media_type="text/event-stream")
        return JSONResponse(completion.whole())

    return api


async def _while_connected(request: Request, pending: Future[Completion]) -> Completion:
    """A client that gives up and tries again must not leave its first request in the queue."""
    answered = asyncio.wrap_future(pending)
    gone: asyncio.Future[Any] = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answered, gone], return_when=asyncio.FIRST_COMPLETED)
        if not answered.done():
            raise ClientDisconnect
        return answered.result()
    finally:
        answered.cancel()
        gone.cancel()


async def _page_file(request: Request) -> Response:
    name, media_type = PAGE[request.scope["path"]]
    return Response((files(__package__) / "page" / name).read_bytes(), headers=PAGE_HEADERS, media_type=media_type)
