"""`prao up --reload`: the worker loads agents again when their files change."""

import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from celery import signals

from prao.base.settings import Settings

log = logging.getLogger(__name__)

_EVERY = 0.5


def reload_on_edits(settings: Settings) -> None:
    """Call it before the worker starts, so that an edit made while it does is not missed."""
    loaded = _stamps(settings)

    def watch(sender: Any) -> None:
        nonlocal loaded
        last = loaded
        while True:
            time.sleep(_EVERY)
            # An editor may save in several writes, so a change counts once it has stood for a round.
            if (now := _stamps(settings)) == last != loaded:
                loaded = now
                try:
                    sender.app.node.reload()
                except Exception:  # the next edit must still be seen
                    log.exception("The agents could not be loaded again.")
            last = now

    def begin(sender: Any, **_: Any) -> None:
        threading.Thread(target=watch, args=[sender], name="reload", daemon=True).start()

    signals.worker_ready.connect(begin, weak=False)


def _stamps(settings: Settings) -> dict[Path, tuple[int, int]]:
    """Polled, which also sees a folder that is made later, or one that is mounted into a container."""
    stamps = {}
    for root in settings.agent_folders:
        root = root.expanduser()
        # Three levels reach an agent's packages, and stop short of a large tree of data.
        for file in (file for depth in ("*", "*/*", "*/*/*") for file in root.glob(depth)):
            if file.suffix in (".yaml", ".md", ".py"):
                with suppress(OSError):
                    stat = file.stat()
                    stamps[file] = stat.st_mtime_ns, stat.st_size
    return stamps
