"""/healthz and /readyz, for load balancers and container runtimes."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import APIRouter, FastAPI
from fastapi.responses import JSONResponse


def health_routes(obstacle: Callable[[], str | None]) -> APIRouter:
    """`obstacle` says why work cannot be taken now, if it cannot. Anyone may read what it says."""
    routes = APIRouter()

    @routes.get("/healthz")
    async def healthz() -> dict[str, str]:
        return {"status": "ok"}

    @routes.get("/readyz")
    def readyz() -> JSONResponse:
        if reason := obstacle():
            return JSONResponse({"status": "unavailable", "reason": reason}, status_code=503)
        return JSONResponse({"status": "ready"})

    return routes


@contextmanager
def serving(routes: APIRouter, listener: socket.socket) -> Iterator[None]:
    """Answer on a thread, which leaves signals to the worker."""
    app = FastAPI(openapi_url=None)
    app.include_router(routes)
    config = uvicorn.Config(
        app, log_config=None, log_level="warning", lifespan="off", ws="none", timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=[[listener]], name="http", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
