"""A health check: `python -m prao.runtime.alive` fails unless a worker on this host is serving."""

import socket
import sys

from prao.client.client import Client
from prao.domain.errors import PraoError


def main() -> None:
    try:
        with Client() as client:
            hosts = {worker["name"].rpartition(":")[0] for worker in client.workers()}
    except PraoError as error:
        sys.exit(str(error))
    if socket.gethostname() not in hosts:
        sys.exit("No worker on this host has been heard from lately.")


if __name__ == "__main__":
    main()
