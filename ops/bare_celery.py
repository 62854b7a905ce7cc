"""The yardstick: Celery alone, set up as prao sets it up, passing a job through seven tasks."""

import os

import redis

from prao.base.settings import Settings
from prao.client.broker import celery_app

STEPS = 7

app = celery_app(Settings.load())
done = redis.Redis.from_url(os.environ["PRAO_REDIS_URL"])


@app.task(name="bare.step")
def step(job: str, number: int) -> None:
    if number < STEPS:
        step.apply_async((job, number + 1))
    else:
        done.rpush("bare:done", job)
