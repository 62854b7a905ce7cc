"""Dependencies that only some connectors need."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from prao.base.errors import ToolError


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Turn a failed import into a ToolError that says how to install prao's extra called `name`.

    Use it inside the call that needs the module: `with extra("stripe"): import stripe`.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        raise ToolError(
            f"This needs the module {error.name}, which is not installed. "
            f"Run `{install_command(name)}` where the workers run, and restart them."
        ) from error


def install_command(name: str) -> str:
    """Names the extra's own packages, which works wherever prao came from: a clone, a git URL or a wheel."""
    from importlib.metadata import distribution

    prao = distribution("prao")
    marked = (line.replace('"', "'").partition(";") for line in prao.requires or [])
    packages = [package.strip() for package, _, marker in marked if f"extra == '{name}'" in marker]
    by_uv = (prao.read_text("INSTALLER") or "").strip() == "uv"  # its environments have no pip
    uv, pip = ["uv", "pip", "install", "--python", sys.executable], [sys.executable, "-m", "pip", "install"]
    return shlex.join([*(uv if by_uv else pip), *packages])
