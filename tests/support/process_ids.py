"""Whether a process has ended."""

import psutil


def is_gone(pid):
    """A zombie counts: in a container, nothing may be there to reap an orphan."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
