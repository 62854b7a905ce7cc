"""`prao up`: Redis, a worker and Flower, until a signal ends them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from prao.base.settings import Settings
from prao.runtime.celery.flower import FlowerServer
from prao.runtime.embedded.ownership import Seat
from prao.runtime.embedded.redis_server import Fsync
from prao.runtime.embedded.services import home_redis, installation, kept_running


@dataclass(frozen=True)
class Stack:
    settings: Settings
    """With the URL of its Redis."""
    _let_commands_in: Callable[[], None]

    def work(self, *, concurrency: int, flower_port: int, on_ready: Callable[[str], None]) -> None:
        """Blocks until SIGTERM or SIGINT. `on_ready` is given Flower's URL."""
        flower = FlowerServer(self.settings, flower_port)
        flower.start()

        def announce() -> None:
            self._let_commands_in()
            on_ready(flower.url)

        with kept_running(flower, "Flower"):
            from prao.runtime.celery.workers import run_worker  # loads while Flower does

            flower.wait_until_ready()
            run_worker(self.settings, concurrency=concurrency, embedded=True, on_ready=announce)


@contextmanager
def lasting_stack(settings: Settings, appendfsync: Fsync = "everysec") -> Iterator[Stack]:
    """Locks PRAO_HOME, and starts Redis unless the settings name one."""
    with ExitStack() as parts:
        gates = []
        if not settings.redis_url:
            gates.append(parts.enter_context(Seat(settings.home, "redis").taken()))
            settings = parts.enter_context(home_redis(settings, appendfsync))
        gates.append(parts.enter_context(Seat(settings.home, "worker").taken(installation(settings))))

        def open_gates() -> None:
            for open_gate in gates:
                open_gate()

        yield Stack(settings, open_gates)
