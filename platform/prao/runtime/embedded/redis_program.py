"""Finds redis-server, or installs it once into the user's cache."""

import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path

from prao.domain.errors import Unavailable

log = logging.getLogger(__name__)


def redis_program() -> str:
    if on_path := shutil.which("redis-server"):
        return str(Path(on_path).absolute())
    prefix = user_cache_path("prao") / "redis"
    if not (prefix / "installed").exists():
        try:
            _install_once(prefix)
        except Exception as error:  # rattler's errors share no base class
            raise Unavailable(
                f"redis-server is not on PATH, and installing it from conda-forge failed ({error}). "
                "Install Redis 7 or later, or set PRAO_REDIS_URL to a server that you have."
            ) from error
    return str(prefix / "bin" / "redis-server")


def _install_once(prefix: Path) -> None:
    import asyncio

    from filelock import FileLock

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "installed").exists():
            log.warning("redis-server is not on PATH. Installing it from conda-forge into %s.", prefix)
            shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
            with ThreadPoolExecutor(1) as thread:  # the caller may have an event loop running
                thread.submit(asyncio.run, _install(prefix)).result()
            (prefix / "installed").touch()


async def _install(prefix: Path) -> None:
    import rattler

    system = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], ["redis-server >=7.2"], virtual_packages=system)
    await rattler.install(packages, prefix, show_progress=False)
