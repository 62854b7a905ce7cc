"""Reading a sorted set a page at a time, while others change it."""

from collections.abc import Iterator

from prao.state.connection import Connection

_PAGE = 100


def pages(connection: Connection, key: str, *, newest_first: bool = False) -> Iterator[list[str]]:
    """Pages go by score, not by position, so nothing is skipped when the caller removes what it has seen."""
    command, bound, far = (
        ("ZREVRANGEBYSCORE", b"+inf", "-inf") if newest_first else ("ZRANGEBYSCORE", b"-inf", "+inf")
    )
    at_bound: set[bytes] = set()
    while True:
        flat = connection.call(command, key, bound, far, "WITHSCORES", "LIMIT", 0, _PAGE + len(at_bound))
        fresh = [
            (member, score)
            for member, score in zip(flat[::2], flat[1::2], strict=True)
            if member not in at_bound
        ]
        if not fresh:
            return
        yield [member.decode() for member, _ in fresh]
        last = fresh[-1][1]
        at_bound = {member for member, score in fresh if score == last} | (
            at_bound if last == bound else set()
        )
        bound = last
