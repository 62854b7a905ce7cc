"""The commands that keep running: up, serve, worker, flower."""

import shutil
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from prao.base.errors import InvalidInput
from prao.surfaces.cli.terminal import say

if TYPE_CHECKING:
    from prao.base.settings import Settings

app = typer.Typer()

_LEAST_FREE = 1 << 20

Concurrency = Annotated[int, Option(min=1, max=10_000, metavar="N", help="How many steps to run at once.")]
Port = Annotated[int, Option(min=0, max=65_535, metavar="N", help="0 takes any free port.")]
Host = Annotated[str, Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 in a container.")]


@app.command()
def up(
    port: Port = 8700,
    flower_port: Port = 5555,
    concurrency: Concurrency = 16,
    appendfsync: Annotated[
        Literal["always", "everysec"], Option(help="`always` is slower, and loses nothing in a power cut.")
    ] = "everysec",
    host: Host = "127.0.0.1",
    reload: Annotated[bool, Option("--reload", help="Load your agents again when they are edited.")] = False,
) -> None:
    """Run Redis, a worker, the API, the console and Flower on this machine."""
    import threading

    from prao.base.settings import Settings
    from prao.client.client import Client
    from prao.runtime.celery.flower import USER
    from prao.runtime.embedded import ports
    from prao.runtime.embedded.home import token_place
    from prao.runtime.embedded.stack import lasting_stack
    from prao.runtime.reloading import reload_on_edits
    from prao.surfaces.http.app import create_app
    from prao.surfaces.http.server import serving

    working = threading.Event()

    def obstacle() -> str | None:
        # Redis learns that its disk is full only from the write that fails, and then it exits.
        if shutil.disk_usage(stack.settings.home).free < _LEAST_FREE:
            return "the disk of PRAO_HOME is full"
        return None if client.workers() and working.is_set() else "the worker is not up yet"

    def announce(flower_url: str) -> None:
        api.state.backend.flower_url = stack.settings.flower_url or flower_url
        working.set()
        login = f"log in as {USER}, with the token in {token_place(stack.settings)}"
        say(("prao is ready: ", "bold green"), f"{url}  Flower: {flower_url} ({login})")

    with (
        lasting_stack(Settings.load_for_worker(), appendfsync) as stack,
        Client(settings=stack.settings) as client,
        ports.listen(port, "Choose another with --port.", host) as listener,
        serving(api := create_app(stack.settings, obstacle), listener) as url,
    ):
        client.workers()  # fails at once, and clearly, if PRAO_REDIS_URL is wrong
        flower_port = ports.available(flower_port, "Choose another with --flower-port.")
        if reload:
            reload_on_edits(stack.settings)
        stack.work(concurrency=concurrency, flower_port=flower_port, on_ready=announce)


@app.command()
def serve(port: Port = 8700, host: Host = "127.0.0.1") -> None:
    """Run the HTTP API and the console, on PRAO_REDIS_URL or beside `prao up`."""
    import signal

    from prao.runtime import logs
    from prao.runtime.embedded import ports
    from prao.runtime.embedded.home import token_place
    from prao.surfaces.http.app import create_app
    from prao.surfaces.http.server import Server, url_of

    settings = _settings_of_running_stack()
    logs.set_up(settings)
    server = Server(create_app(settings))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, server.handle_exit)  # uvicorn raises it again, once it has shut down
    with ports.listen(port, "Choose another with --port.", host) as listener:
        say(f"The API is ready: {url_of(listener)} (the admin token is in {token_place(settings)})")
        server.run([listener])


@app.command()
def worker(
    concurrency: Concurrency = 16,
    queues: Annotated[
        list[str] | None, Option(metavar="A,B", help="The queues to serve. By default, the namespace's own.")
    ] = None,
    promote: Annotated[
        bool,
        Option("--promote", help="Make this worker's agents current, even if newer ones were published."),
    ] = False,
) -> None:
    """Run one more worker, on PRAO_REDIS_URL or beside `prao up`."""
    from prao.runtime.celery.workers import run_worker

    names = [name.strip() for listed in queues or [] for name in listed.split(",")]
    if not all(names):
        raise InvalidInput("--queues has an empty name. Write it as --queues prao,browsers.")
    run_worker(_settings_of_running_stack(), concurrency=concurrency, queues=names, promote=promote)


@app.command()
def flower(port: Port = 5555, host: Host = "127.0.0.1") -> None:
    """Run Flower, to watch tasks in a browser."""
    from prao.runtime.celery.flower import USER, run_flower
    from prao.runtime.embedded import ports
    from prao.runtime.embedded.home import token_place

    settings = _settings_of_running_stack()
    port = ports.available(port, "Choose another with --port.", host)
    login = f"log in as {USER}, with the token in {token_place(settings)}"
    run_flower(settings, host, port, lambda: say(f"Flower is ready: http://{host}:{port} ({login})"))


def _settings_of_running_stack() -> "Settings":
    from prao.base.settings import Settings
    from prao.client.address import find_redis
    from prao.client.client import Client

    settings = Settings.load_for_worker()
    settings = settings.model_copy(update={"redis_url": find_redis(settings)})
    with Client(settings=settings) as client:
        client.workers()  # Celery would try a wrong address for ever
    return settings
