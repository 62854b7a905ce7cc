import os
import signal

from prao import tool


@tool(effect="read")
def kill_the_worker() -> None:
    """As a segmentation fault in a library would."""
    os.kill(os.getpid(), signal.SIGKILL)
