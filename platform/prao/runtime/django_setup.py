"""Lets tools use the Django ORM, where DJANGO_SETTINGS_MODULE is set."""

import os
import sys
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prao.base.errors import Unavailable, described


def import_from_working_folder() -> None:
    """Find the user's project in the working folder, as `manage.py` and `celery -A` do."""
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)


def set_up_django() -> None:
    if not (module := os.environ.get("DJANGO_SETTINGS_MODULE")):
        return
    import_from_working_folder()
    try:
        import django
        from django.apps import apps

        if not apps.ready:
            django.setup()
    except Exception as error:
        raise Unavailable(
            f"Django could not be set up from DJANGO_SETTINGS_MODULE={module}: "
            f"{described(error)}. Start prao in the project's folder, or unset the variable."
        ) from error


@contextmanager
def fresh_connections() -> Iterator[None]:
    """Put around a call, on its own thread: Django keeps connections by thread."""
    _close_connections()
    try:
        yield
    finally:
        _close_connections()


async def with_own_connections(call: Awaitable[Any]) -> Any:
    """Await an async tool. Its queries would else share one thread, and a connection that is never closed."""
    if not _django_is_in_use():
        return await call
    from asgiref.sync import ThreadSensitiveContext, sync_to_async

    async with ThreadSensitiveContext():
        try:
            return await call
        finally:
            await sync_to_async(_close_connections)()


def _django_is_in_use() -> bool:
    return "django.db" in sys.modules and bool(os.environ.get("DJANGO_SETTINGS_MODULE"))


def _close_connections() -> None:
    # All of them, whatever CONN_MAX_AGE says: this thread may never serve another call.
    if not _django_is_in_use():
        return
    from django.db import connections

    for connection in connections.all(initialized_only=True):
        if not connection.in_atomic_block:  # such as that of a Django test around a Harness
            connection.close()
