"""A TCP proxy on loopback that can go silent, as a firewall does when it forgets a connection."""

import socket
import threading
from contextlib import suppress


class SilentProxy:
    def __init__(self, port):
        self._target, self._listener = ("127.0.0.1", port), socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._sockets, self._cut, self._down = [self._listener], set(), False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *error):
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def cut(self, *, new_ones_too=False):
        """Nothing passes on the open connections from now on, not even their closing."""
        self._down = new_ones_too
        self._cut.update(self._sockets)

    def mend(self):
        """New connections work again. Those that were cut stay silent."""
        self._down = False

    def _accept(self):
        with suppress(OSError):
            while True:
                near, far = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += [near, far]
                if self._down:
                    self._cut.update([near, far])
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, sink):
        with suppress(OSError):
            while (data := source.recv(65_536)) and source not in self._cut:
                sink.sendall(data)
            if source not in self._cut:
                sink.shutdown(socket.SHUT_WR)
