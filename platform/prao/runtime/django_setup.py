"""Lets tools use the Django ORM, where DJANGO_SETTINGS_MODULE is set."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prao.domain.errors import Unavailable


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
            f"{type(error).__name__}: {error}. Start prao in the project's folder, or unset the variable."
        ) from error


@contextmanager
def fresh_connections() -> Iterator[None]:
    """Put around a call, on its own thread: Django keeps connections by thread."""
    _close_connections()
    try:
        yield
    finally:
        _close_connections()


def _close_connections() -> None:
    # All of them, whatever CONN_MAX_AGE says: this thread may never serve another call.
    if "django.db" not in sys.modules or not os.environ.get("DJANGO_SETTINGS_MODULE"):
        return
    from django.db import connections

    for connection in connections.all(initialized_only=True):
        if not connection.in_atomic_block:  # such as that of a Django test around a Harness
            connection.close()
