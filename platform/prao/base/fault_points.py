"""Named places where a test can make a worker die. Unarmed, a fault point does nothing."""

import os
import signal
from collections.abc import Callable

_PHASES = ("perceive", "reason", "act", "observe")
POINTS = (
    *(
        f"{phase}.{place}"
        for phase in _PHASES
        for place in ("before_publish", "after_claim", "before_commit")
    ),
    "act.after_intent",
    "act.after_call",
    "act.after_result",
    "notice.after_send",
    "archive.after_copy",
)

armed: dict[str, Callable[[], None]] = {}


def point(name: str) -> None:
    if strike := armed.get(name):
        strike()


if _fatal := os.environ.get("PRAO_FAULT"):
    armed[_fatal] = lambda: os.kill(os.getpid(), signal.SIGKILL)
