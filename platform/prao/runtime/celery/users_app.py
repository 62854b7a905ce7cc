"""The user's own Celery app, to which `@shared_task` and `current_app` lead in every thread of a worker."""

import os
import sys
from importlib import import_module
from typing import Any, NoReturn

from celery import Celery, _state
from celery.app.utils import find_app
from celery.exceptions import ImproperlyConfigured
from celery.local import Proxy

from prao.base.errors import Unavailable, described
from prao.client.broker import Apart
from prao.runtime.django_setup import import_from_working_folder

VARIABLE = "PRAO_CELERY_APP"


class _Missing(Apart):
    """Stands in for the user's app while there is none. Celery's own would send to a broker on localhost."""

    def send_task(self, name: str, *_: Any, **__: Any) -> NoReturn:
        raise ImproperlyConfigured(f"The task {name} was not sent. {why_not_found()}")

    def connection_for_write(self, *_: Any, **__: Any) -> NoReturn:
        raise ImproperlyConfigured(f"Nothing was sent. {why_not_found()}")

    connection_for_read = connection_for_write


def adopt(reference: str | None) -> None:
    """Call it on a worker's main thread, once its agents are loaded. Raises Unavailable."""
    app = find(reference)
    if app is None:
        adopt_when_used()
        return
    app.set_current()
    app.set_default()
    # For tools in subprocesses, which import less than this process has.
    if name := reference or _name_of(app):
        os.environ[VARIABLE] = name


def adopt_when_used() -> None:
    """For a process that may yet import the user's app, in any thread."""
    missing = _Missing("missing")
    _state.set_default_app(Proxy(lambda: find(os.environ.get(VARIABLE)) or missing))


def find(reference: str | None) -> Celery | None:
    """The app that PRAO_CELERY_APP names, or else the one that has been imported. Raises Unavailable."""
    return _named(reference) if reference else _imported()


def why_not_found() -> str:
    several = len(_candidates()) > 1
    fault = "has imported several Celery apps" if several else "has imported no Celery app of yours"
    return f"This prao worker {fault}. Name yours, as in {VARIABLE}=shop.celery:app."


def _named(reference: str) -> Celery:
    import_from_working_folder()
    advice = "Name your app as `celery -A` does, and start prao in its project's folder."
    try:
        app = find_app(reference, imp=_import)
    except (Exception, SystemExit) as error:
        raise Unavailable(
            f"{VARIABLE}={reference} cannot be imported: {described(error)}. {advice}"
        ) from error
    if not isinstance(app, Celery) or isinstance(app, Apart):
        raise Unavailable(f"{VARIABLE}={reference} is not a Celery app of yours. {advice}")
    return app


def _import(module: str, **_: Any) -> Any:
    """Celery's own importer changes sys.path for the while, under the feet of other threads."""
    return import_module(module)


def _candidates() -> list[Celery]:
    return [
        app
        for app in list(_state._get_active_apps())
        # Celery makes an app named `default` for a process that has none.
        if not isinstance(app, Apart) and (app.set_as_current or app.main != "default")
    ]


def _imported() -> Celery | None:
    """Among several, only a sign from the user will do: the wrong app loses tasks without a word."""
    apps = _candidates()
    if len(apps) > 1:
        apps = [app for app in apps if app is _state.default_app] or [a for a in apps if a.set_as_current]
    return apps[0] if len(apps) == 1 else None


def _name_of(app: Celery) -> str | None:
    for name, module in list(sys.modules.items()):
        for attribute, value in list(getattr(module, "__dict__", {}).items()):
            if value is app and name != "__main__" and not name.startswith("celery."):
                return f"{name}:{attribute}"
    return None
