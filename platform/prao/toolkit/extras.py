"""Dependencies that only some connectors need."""

from collections.abc import Iterator
from contextlib import contextmanager

from prao.domain.errors import ToolError


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Wraps imports inside the call that needs them: `with extra("stripe"): import stripe`."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ToolError(
            f"This needs the module {error.name}, which is not installed. "
            f"Run `pip install 'prao[{name}]'` where the workers run, and restart them."
        ) from error
