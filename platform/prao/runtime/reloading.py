"""`prao up --reload`: the worker loads agents again when their files, or modules that they import, change."""

import logging
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from celery import signals

from prao.base.settings import Settings
from prao.runtime.project_modules import ProjectModules

log = logging.getLogger(__name__)

_EVERY = 0.5

Stamps = dict[Path, tuple[int, int]]


def reload_on_edits(settings: Settings) -> None:
    """Call it before the worker starts, so that an edit made while it does is not missed."""
    project = ProjectModules(settings.agent_modules)
    at_start = _stamps(_in_folders(settings)), _stamps(project.files())

    def watch(sender: Any) -> None:
        loaded = last = at_start
        while True:
            folders, imported = now = _stamps(_in_folders(settings)), _stamps(project.files())
            loaded = loaded[0], imported | loaded[1]  # a module that is seen for the first time is no edit
            # An editor may save in several writes, so a change counts once it has stood for a round.
            if now == last != loaded:
                try:
                    if imported != loaded[1]:
                        project.forget()
                    sender.app.node.reload()
                except Exception:  # the next edit must still be seen
                    log.exception("The agents could not be loaded again.")
                loaded = folders, imported
            last = now
            time.sleep(_EVERY)

    def begin(sender: Any, **_: Any) -> None:
        threading.Thread(target=watch, args=[sender], name="reload", daemon=True).start()

    signals.worker_ready.connect(begin, weak=False)


def _in_folders(settings: Settings) -> list[Path]:
    """Polled, which also sees a folder that is made later, or one that is mounted into a container."""
    # Three levels reach an agent's packages, and stop short of a large tree of data.
    found = (
        root.expanduser().glob(depth) for root in settings.agent_folders for depth in ("*", "*/*", "*/*/*")
    )
    return [file for files in found for file in files if file.suffix in (".yaml", ".md", ".py")]


def _stamps(files: Iterable[Path]) -> Stamps:
    stamps = {}
    for file in files:
        with suppress(OSError):
            stat = file.stat()
            stamps[file] = stat.st_mtime_ns, stat.st_size
    return stamps
