"""Running the application on a socket."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI


class Server(uvicorn.Server):
    """`run` blocks until SIGTERM or SIGINT."""

    def __init__(self, app: FastAPI) -> None:
        quiet = {"log_config": None, "log_level": "warning", "access_log": False, "server_header": False}
        super().__init__(uvicorn.Config(app, ws="none", timeout_graceful_shutdown=1, **quiet))  # type: ignore[arg-type]
        self._backend = app.state.backend

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._backend.root.changes.close()  # streams and waits end cleanly, and need not be cut off
        await super().shutdown(sockets)


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def serving(app: FastAPI, listener: socket.socket) -> Iterator[str]:
    """Answer on a thread, which leaves signals to the caller. Gives the URL."""
    server, url = Server(app), url_of(listener)
    thread = threading.Thread(target=server.run, args=[[listener]], name="http", daemon=True)
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join(5)
