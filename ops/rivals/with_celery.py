"""Celery alone, set up as prao sets it up: threads, late acks and task events. The message holds the state.

A dead worker's messages come back after the visibility timeout. That is an hour by default; here it is cut to
prao's lease, and looked at every second. It cannot be so short where a task may take longer.
"""

from celery import signals

from prao.base.settings import Settings
from prao.client.broker import celery_app
from rivals.job import PATIENCE, SERVER, STEPS, THREADS, Job, accept_in_background, perform

app = celery_app(Settings(redis_url=SERVER))
app.conf.broker_transport_options |= {
    "visibility_timeout": PATIENCE,
    "unacked_restore_interval": 1,
    "unacked_restore_throttle": 1,
}


@app.task(name="step")
def step(job: Job, number: int = 0) -> None:
    job = perform(STEPS[number], job)
    if number + 1 < len(STEPS):
        step.delay(job, number + 1)


signals.worker_ready.connect(lambda **_: accept_in_background(step.delay), weak=False)
app.Worker(concurrency=THREADS, quiet=True, without_mingle=True, without_gossip=True).start()
