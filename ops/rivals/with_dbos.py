"""DBOS on Postgres, with its default pool of connections: one workflow of seven steps.

Workflows are called directly, which spares them the polling of a DBOS queue; jobs wait in memory until then.
On launch, DBOS resumes the workflows that its last process left.
"""

from concurrent.futures import Future, ThreadPoolExecutor

from dbos import DBOS, SetWorkflowID

from rivals.job import SERVER, STEPS, THREADS, Job, accept, perform

DBOS(config={"name": "orders", "system_database_url": SERVER, "log_level": "WARNING"})
durably = DBOS.step()(perform)


@DBOS.workflow()
def order(job: Job) -> None:
    for step in STEPS:
        job = durably(step, job)


def run(job: Job) -> None:
    with SetWorkflowID(job["order"]):
        order(job)


DBOS.launch()
pool = ThreadPoolExecutor(THREADS)
accept(lambda job: pool.submit(run, job).add_done_callback(Future.result))  # which logs any error
