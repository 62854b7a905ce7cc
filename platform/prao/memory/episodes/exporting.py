"""All points, a page at a time, while others write. Vectors are left out: they follow from the payload."""

from typing import Any

from prao.memory.episodes import points
from prao.memory.episodes.backend import Backend, Selection, fetch

_PAYLOAD = (
    *("text", "episode", "subject", "space", "at", "arrival", "label", "length", "size", "tags"),
    *("thread", "place", "bundle"),
    *("holds", "members"),
)
# An episode that moves into a digest, or out of one, is written in its new place before it leaves the old.
# So with digests read both before and after episodes, one of the three passes meets it.
_PASSES = ((points.DIGEST, 20), (points.EPISODE, 256), (points.DIGEST, 20))


def page(backend: Backend, after: str) -> tuple[list[dict[str, Any]], str | None]:
    """`after` is "" at first, and then a pass with the id at which it goes on. A digest may come twice."""
    stage, _, start = (after or "0").partition(" ")
    tag, most = _PASSES[int(stage)]
    among = Selection().having("tags", tag)
    sized, following = backend.page(among, ["size"], most, start or None)
    taken = next(points.batches(sized, most), [])
    if len(taken) < len(sized):
        following = sized[len(taken)].id
    found = fetch(backend, among, [point.id for point in taken], _PAYLOAD)
    records = [{"id": point.id, "payload": point.payload} for point in found]
    if following is not None:
        return records, f"{stage} {following}"
    return records, str(int(stage) + 1) if int(stage) + 1 < len(_PASSES) else None
