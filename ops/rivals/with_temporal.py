"""Temporal: one workflow of seven activities, which are synchronous and run on a pool of threads.

A dead worker's activity is tried again after its start-to-close timeout, here as long as prao's lease. The
write with no key gets one attempt, so its workflow stops instead. The workflow itself then waits up to ten
seconds more for the dead worker: the default sticky timeout, which can be cut at the risk of more replays.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from rivals.job import PATIENCE, SERVER, STEPS, THREADS, Job, accept, perform, record

QUEUE = "orders"
TIMEOUT = timedelta(seconds=PATIENCE)


@activity.defn
def take(step: str, job: Job) -> Job:
    return perform(step, job)


@activity.defn
def give_up(job: Job) -> None:
    record("stopped", job)


@workflow.defn
class Order:
    @workflow.run
    async def run(self, job: Job) -> None:
        try:
            for step in STEPS:
                retries = RetryPolicy(maximum_attempts=1) if step == "notify" else None
                job = await workflow.execute_activity(
                    take, args=[step, job], start_to_close_timeout=TIMEOUT, retry_policy=retries
                )
        except ActivityError:
            await workflow.execute_activity(give_up, job, start_to_close_timeout=TIMEOUT)


async def main() -> None:
    client, loop = await Client.connect(SERVER), asyncio.get_running_loop()

    def submit(job: Job) -> None:
        start = client.start_workflow(Order.run, job, id=job["order"], task_queue=QUEUE)
        asyncio.run_coroutine_threadsafe(start, loop).result()

    async with Worker(
        client,
        task_queue=QUEUE,
        workflows=[Order],
        activities=[take, give_up],
        activity_executor=ThreadPoolExecutor(THREADS),
        max_concurrent_activities=THREADS,
    ):
        await asyncio.to_thread(accept, submit)


if __name__ == "__main__":  # Temporal's sandbox imports this file again for each workflow
    asyncio.run(main())
