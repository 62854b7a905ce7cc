"""prao at its defaults, with memory off. A new worker takes a dead one's steps."""

from pathlib import Path

from prao import Client
from prao.base.settings import Settings
from prao.runtime.celery.workers import run_worker
from rivals.job import FOLDER, SERVER, THREADS, accept_in_background

settings = Settings(redis_url=SERVER, home=FOLDER / "home", agents=str(Path(__file__).with_name("agents")))
client = Client(settings=settings)

run_worker(
    settings,
    concurrency=THREADS,
    on_ready=lambda: accept_in_background(lambda job: client.submit("order", data=job)),
)
