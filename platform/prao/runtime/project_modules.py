"""The user's own modules that agents have imported, so that `--reload` can have them imported again."""

import os
import site
import sys
import sysconfig
from contextlib import suppress
from importlib import invalidate_caches
from importlib.util import cache_from_source, find_spec
from pathlib import Path

import prao
from prao.agent.loading import modules
from prao.runtime.celery.users_app import VARIABLE
from prao.runtime.django_setup import import_from_working_folder, set_up_django

_INSTALLED = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(Path(prao.__file__).parent),
)


class ProjectModules:
    """Make it before the agents are loaded. Django's models and the Celery app cannot be imported twice."""

    def __init__(self, imports: list[str]) -> None:
        set_up_django()
        import_from_working_folder()
        self._fixed = set(sys.modules)
        self._files: dict[str, Path] = {}
        """Also of modules that no longer import, since mending those is the edit to wait for."""
        for name in imports:
            with suppress(Exception):  # loading reports it
                spec = find_spec(name)
                if spec and spec.origin:
                    self._files[name] = Path(spec.origin)

    def files(self) -> list[Path]:
        for name in sys.modules.keys() - self._fixed - self._files.keys():
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
            if (
                file.endswith(".py")
                and not file.startswith(_INSTALLED)
                and name.partition(".")[0] not in modules.packages
            ):
                self._files[name] = Path(file)
            else:
                self._fixed.add(name)
        return list(self._files.values())

    def forget(self) -> None:
        """All of them, and the agents' folders, since any may hold something of the one that has changed."""
        celery_app = os.environ.get(VARIABLE, "").partition(":")[0]
        for name, file in self._files.items():
            if not f"{celery_app}.".startswith(f"{name}."):
                sys.modules.pop(name, None)
                parent, _, attribute = name.rpartition(".")
                getattr(sys.modules.get(parent), "__dict__", {}).pop(attribute, None)
                # Bytecode is judged by the second, which an edit can fall within.
                with suppress(OSError):
                    Path(cache_from_source(str(file))).unlink()
        modules.forget_folders()
        invalidate_caches()
