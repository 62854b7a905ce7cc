"""Ports to listen on."""

import socket

from prao.base.errors import Unavailable

LOOPBACK = "127.0.0.1"


def listen(port: int, remedy: str, host: str = LOOPBACK) -> socket.socket:
    """Port 0 is any free one."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise Unavailable(f"Cannot listen on port {port} of {host}: {cause}. {remedy}") from error


def available(port: int, remedy: str, host: str = LOOPBACK) -> int:
    """The port, or for 0 a free one, for a program that does its own listening."""
    with listen(port, remedy, host) as probe:
        return int(probe.getsockname()[1])
