"""A TCP proxy on loopback that can go silent, as a firewall does when it forgets a connection."""

import socket
import threading
from contextlib import suppress
from typing import Self


class SilentProxy:
    def __init__(self, port: int) -> None:
        self._target, self._listener = ("127.0.0.1", port), socket.create_server(("127.0.0.1", 0))
        self.port: int = self._listener.getsockname()[1]
        self._sockets: set[socket.socket] = set()
        self._cut: set[socket.socket] = set()
        self._down = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self._close(self._listener, *self._sockets)

    def cut(self, *, new_ones_too: bool = False) -> None:
        """Nothing passes on the open connections from now on, not even their closing."""
        self._down = new_ones_too
        self._cut.update(self._sockets)

    def mend(self) -> None:
        """New connections work again. Those that were cut stay silent."""
        self._down = False

    def drop(self) -> None:
        """Close those that were cut, so that whoever waits on one finds out."""
        for each in self._cut - {self._listener}:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                self._join(self._listener.accept()[0])

    def _join(self, near: socket.socket) -> None:
        try:
            far = socket.create_connection(self._target)
        except OSError:
            near.close()
            return
        self._sockets.update([near, far])
        if self._down:
            self._cut.update([near, far])
        for source, sink in ((near, far), (far, near)):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass, args=(source, sink), daemon=True).start()

    def _pass(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65_536):
                if source not in self._cut:
                    sink.sendall(data)
        self._close(*([source] if source in self._cut else [source, sink]))

    def _close(self, *sockets: socket.socket) -> None:
        for each in sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
            self._sockets.discard(each)
