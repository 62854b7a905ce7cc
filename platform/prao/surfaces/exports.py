"""The export of writes, as the command line and the HTTP API both give it."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Literal

from prao.base.values import as_json
from prao.run.audit import Write
from prao.tables.writing import write_csv

Format = Literal["csv", "jsonl"]

_AT_ONCE = 200


def exported(writes: Iterable[Write], format: Format) -> Iterator[bytes]:
    """In pieces, of which there is at least one."""
    rest, first = iter(writes), True
    while True:
        some = list(islice(rest, _AT_ONCE))
        if format == "jsonl":
            yield b"".join(each.model_dump_json().encode() + b"\n" for each in some)
        else:
            table = write_csv(list(Write.model_fields), map(_cells, some))
            yield table if first else table.partition(b"\n")[2]
        if len(some) < _AT_ONCE:
            return
        first = False


def _cells(write: Write) -> Iterable[Any]:
    lists = {"approvers": "; ".join(write.approvers), "edited": "; ".join(write.edited)}
    return (write.model_dump(mode="json") | lists | {"args": as_json(write.args)}).values()
