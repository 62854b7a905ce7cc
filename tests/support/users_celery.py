"""A shop that has a Celery app and workers of its own, and knows nothing of prao."""

import json
import os
import sys

from celery import Celery

from tests.support.agent_folders import write
from tests.support.fleet import Worker
from tests.support.waiting import until

_FILES = {
    "shop/__init__.py": "",
    "shop/celery.py": """
        import os
        from celery import Celery

        app = Celery("shop", broker=os.environ["SHOP_BROKER"], backend=os.environ["SHOP_BACKEND"])
        app.conf.update(imports=["shop.tasks"], task_routes={"shop.routed": {"queue": "depot"}})
        app.conf.broker_transport_options = {"visibility_timeout": 86_400}
    """,
    "shop/tasks.py": """
        import json, sys
        from celery import shared_task

        def record(task, *args):
            queue = task.request.delivery_info["routing_key"]
            line = {"args": args, "queue": queue, "id": task.request.id, "in_prao": "prao" in sys.modules}
            with open("shop.done", "a") as log:
                print(json.dumps(line), file=log)
            return list(args)

        note = shared_task(name="shop.note", bind=True)(record)
        routed = shared_task(name="shop.routed", bind=True)(record)

        @shared_task(name="shop.echo")
        def echo(value):
            return value
    """,
    "shop/settings.py": """
        INSTALLED_APPS = ["shop"]
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
    """,
    "shop/models.py": """
        from django.dispatch import Signal, receiver
        from shop.celery import app
        from shop.tasks import note

        shipped = Signal()

        @receiver(shipped)
        def on_shipped(sender, **_):
            note.delay(sender)
    """,
}


class Shop:
    """Its project is in the fleet's folder, where prao's workers start. `app` is a sender with no routes."""

    def __init__(self, fleet):
        self._fleet, self._done = fleet, fleet.folder / "shop.done"
        write(fleet.folder, _FILES)
        self._done.touch()
        backend = fleet.settings.redis_url
        fleet.env |= {
            "SHOP_BROKER": fleet.broker_url,
            "SHOP_BACKEND": backend,
            "PYTHONPATH": str(fleet.folder),
        }
        self.app = Celery(broker=fleet.broker_url, backend=backend, set_as_current=False)

    def start_worker(self):
        command = [
            sys.executable,
            "-m",
            "celery",
            "-A",
            "shop.celery",
            "worker",
            "-l",
            "info",
            "-n",
            "shop@here",
        ]
        command += ["-P", "threads", "-Q", "celery,depot", "--without-mingle", "--without-gossip"]
        environment = os.environ | self._fleet.env | {"C_FORCE_ROOT": "1"}
        worker = Worker(command, environment, self._fleet.folder / "shop-worker.log")
        self._fleet.workers.append(worker)
        return worker

    def submit(self, **job):
        return self.app.signature("prao.submit", kwargs=job, queue=self._fleet.settings.namespace)

    def note(self, tag, task="shop.note"):
        return self.app.signature(task, (tag,))

    def done(self, tag):
        """The calls whose last argument was `tag`."""
        lines = [json.loads(line) for line in self._done.read_text().splitlines()]
        return [line for line in lines if line["args"][-1] == tag]

    def once(self, tag):
        (line,) = until(lambda: self.done(tag))
        assert not line["in_prao"]
        return line
