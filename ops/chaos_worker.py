"""A worker for chaos.py that drops 1% of its messages and doubles 5%, and is started again whenever it dies.

Each life is a fork of this process, which spares it the seconds that imports take.
"""

import os
import random
import sys
import threading
from itertools import count

from prao.base.settings import Settings
from prao.client.broker import Broker
from prao.runtime.celery.workers import run_worker
from prao.store.scheduling.scheduler import StepMessage


def live(seed: str, holds_memory: bool) -> None:
    dice, publish = random.Random(seed), Broker.publish

    def publish_unreliably(self: Broker, message: StepMessage) -> None:
        for _ in range(dice.choices([0, 1, 2], [1, 94, 5])[0]):
            publish(self, message)

    Broker.publish = publish_unreliably  # type: ignore[method-assign]
    run_worker(Settings.load(), concurrency=8, embedded=holds_memory)


def end_with_parent(pipe: int) -> None:
    os.read(pipe, 1)
    os._exit(0)


def main(seed: str, holds_memory: bool) -> None:
    from_parent, to_child = os.pipe()
    for life in count():
        if os.fork() == 0:
            os.close(to_child)
            threading.Thread(target=end_with_parent, args=(from_parent,), daemon=True).start()
            live(f"{seed} {life}", holds_memory)
            return
        os.wait()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "True")
