"""Finds a program, or installs it once from conda-forge into the user's cache."""

import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from platformdirs import user_cache_path

log = logging.getLogger(__name__)


def conda_program(name: str, package: str, folder: str) -> str:
    """`package` may name a version. A failed install raises one of rattler's errors, which share no base."""
    if on_path := shutil.which(name):
        return str(Path(on_path).absolute())
    prefix = user_cache_path("prao") / folder
    if not (prefix / "installed").exists():
        _install_once(name, package, prefix)
    return str(prefix / "bin" / name)


def _install_once(name: str, package: str, prefix: Path) -> None:
    import asyncio

    from filelock import FileLock

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "installed").exists():
            log.warning("%s is not on PATH. Installing it from conda-forge into %s.", name, prefix)
            shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted install left
            with ThreadPoolExecutor(1) as thread:  # the caller may have an event loop running
                thread.submit(asyncio.run, _install(package, prefix)).result()
            (prefix / "installed").touch()


async def _install(package: str, prefix: Path) -> None:
    import rattler

    system = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], [package], virtual_packages=system)
    await rattler.install(packages, prefix, show_progress=False)
