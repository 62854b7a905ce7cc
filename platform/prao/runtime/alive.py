"""A health check: `python -m prao.runtime.alive` fails unless a worker on this host can take tasks."""

import socket
import sys

from prao.base.errors import PraoError
from prao.client.client import Client


def main() -> None:
    try:
        with Client() as client:
            hosts = {worker["name"].rpartition(":")[0] for worker in client.workers()}
    except PraoError as error:
        sys.exit(str(error))
    if socket.gethostname() not in hosts:
        sys.exit("No worker on this host is taking tasks. It has stopped or lost its broker: see its log.")


if __name__ == "__main__":
    main()
