"""A user's own Celery app, for chaos.py. Its one task is a write of the agent task-writer."""

import os
from pathlib import Path
from typing import Any

from celery import Celery

from prao.base.settings import Settings
from prao.client.broker import broker_config

app = Celery("depot")
app.conf.update(broker_config(Settings.load()))
app.conf.update(broker_channel_error_retry=True, broker_connection_max_retries=None)


@app.task(name="blind", bind=True)
def blind(task: Any, job: int) -> bool:
    """A message that the broker delivers twice is no fault of prao's. Each sending has its own expiry."""
    log, sending = Path(os.environ["CHAOS_LOG"], f"blind-{job}"), f"{task.request.id}@{task.request.expires}"
    if not (log.exists() and sending in log.read_text()):
        with log.open("a") as lines:
            lines.write(f"{sending}\n")
    return True
