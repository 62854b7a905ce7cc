"""What the memory commands have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from pydantic_core import to_jsonable_python
from typer import Argument

from prao.memory.api.memory import Memory
from prao.surfaces.cli.session import session
from prao.surfaces.cli.terminal import print_json, say, table
from prao.surfaces.wording import one_line

Agent = Annotated[str, Argument(metavar="AGENT", help="Whose memory.")]
Subject = Annotated[str, Argument(metavar="SUBJECT", help="As it was given to its runs.")]


@contextmanager
def opened(agent: str, tenant: str | None, *, stores: bool = True) -> Iterator[Memory]:
    """Episodes and facts need a worker that holds the `stores`. The rest is in Redis."""
    with session(tenant) as here:
        here.definition(agent)
        if stores:
            here.ensure_worker()
        yield here.client.memory(agent)


def show_list(found: list[Any], columns: list[str], as_json: bool) -> None:
    if as_json:
        print_json(found)
    elif found:
        table(columns, ([_cell(record[name]) for name in columns] for record in to_jsonable_python(found)))
    else:
        say("Nothing found.")


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else one_line(str(value), 200)


def show_done(result: Any, words: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(words)
