"""LangGraph with its Postgres checkpointer: a node a step, each saved before the next (durability "sync").

The library has no queue and looks for no dead runs. Jobs wait in memory, and after a crash the benchmark
names the unfinished ones, which are invoked again with no input.
"""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph

from rivals.job import SERVER, STEPS, THREADS, Job, accept, perform

builder = StateGraph(Job).add_sequence([(step, partial(perform, step)) for step in STEPS])
builder.add_edge(START, STEPS[0])
connections, this_thread = ExitStack(), threading.local()


def connect() -> None:
    """A saver runs one query at a time, even over a pool, so each thread has its own."""
    saver = connections.enter_context(PostgresSaver.from_conn_string(SERVER))
    this_thread.graph = builder.compile(checkpointer=saver)


def run(job: Job) -> None:
    config = {"configurable": {"thread_id": job["order"]}}
    this_thread.graph.invoke(None if job["resumed"] else job, config, durability="sync")


with PostgresSaver.from_conn_string(SERVER) as first:
    first.setup()
pool = ThreadPoolExecutor(THREADS, initializer=connect)
accept(lambda job: pool.submit(run, job).add_done_callback(Future.result))  # which logs any error
