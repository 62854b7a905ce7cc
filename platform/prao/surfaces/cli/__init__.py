"""The `prao` command. Each command imports what it needs as it runs, so that the others start quickly."""

import io
import signal
import sys

from prao.base.errors import PraoError, Unavailable
from prao.surfaces.cli.terminal import say

FAILED, BAD_INPUT, NEEDS_A_PERSON = 1, 2, 3


def main() -> None:
    from prao.surfaces.cli.app import app

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", line_buffering=True)
    # Unwind on SIGTERM too, so that what a command started is stopped in order.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="prao")
    except PraoError as error:
        say(("Error: ", "bold red"), str(error), aside=True)
        sys.exit(FAILED if isinstance(error, Unavailable) else BAD_INPUT)
