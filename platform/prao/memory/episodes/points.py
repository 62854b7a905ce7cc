"""How an episode is laid out as a Qdrant point, and how points are selected.

What a user wrote is stored as opaque text and filtered by its hash. So any field name or value is safe,
and a fixed handful of indexes serves them all.
"""

import json
from base64 import b85encode
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from typing import Any
from uuid import UUID, uuid5

from pydantic import JsonValue

from prao.base.durations import in_utc
from prao.base.errors import InvalidInput
from prao.memory.episodes.backend import WORDS, Point, Selection
from prao.memory.episodes.gists import gist
from prao.memory.episodes.words import episode_terms, label, words_in
from prao.memory.records.episodes import Episode, EpisodeWrite

EPISODE, DIGEST, FROM_A_RUN = "episode", "digest", "from a run"
SECOND = 1_000_000

_IDS = UUID("0b6f7a52-5d0e-4c8b-9a43-7f1d2e6c9b10")
_BATCH_BYTES = 2**21


def key(*parts: JsonValue) -> str:
    """A stand-in for a JSON value: 96 bits in 15 characters, the most that Qdrant's indexes hold inline."""
    return b85encode(_digest(parts)[:12]).decode()


def _digest(parts: Sequence[JsonValue]) -> bytes:
    """As in JSON, 1 is the same as 1.0, but not as true or "1"."""
    try:
        plain = json.loads(json.dumps(parts, allow_nan=False), parse_float=_whole_if_possible)
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidInput(f"Memory is filtered by JSON values only: {error}.") from None
    return blake2b(json.dumps(plain, sort_keys=True).encode(), digest_size=16).digest()


def _whole_if_possible(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def point_id(*parts: JsonValue) -> str:
    return str(uuid5(_IDS, _digest(parts).hex()))


def micros(at: datetime) -> int:
    """Microseconds since 1970, rounded as Qdrant's index rounds them."""
    return int(float((in_utc(at) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)))


def values(episode: Episode) -> dict[str, JsonValue]:
    """All that `where` and `by` can name."""
    if episode.outcome is None:
        return {"outcome": None, **episode.fields}
    return {**episode.fields, "outcome": episode.outcome}


def value_tags(where: Mapping[str, JsonValue] | None) -> list[str]:
    return [key("field", name, value) for name, value in (where or {}).items()]


def field_tag(name: str) -> str:
    return key("field", name)


def run_tag(run_id: str) -> str:
    return key("run", run_id)


def gist_tag(episode: Episode) -> str:
    return key("gist", gist(episode))


def tags(episode: Episode) -> list[str]:
    named = values(episode)
    run = [] if episode.run_id is None else [FROM_A_RUN, run_tag(episode.run_id)]
    return [*value_tags(named), *map(field_tag, named), *run]


def visible(spaces: Sequence[str], subject: str | None) -> Selection:
    """What a read may see: these spaces, under this subject or under none. No subject means all of them."""
    if isinstance(spaces, str):
        raise InvalidInput(f"`spaces` is a list of names. Write [{spaces!r}].")
    selection = Selection().having("space", *map(key, spaces))
    return selection if subject is None else selection.having("subject", key(subject), key(None))


def tagged(selection: Selection, required: Iterable[str], under: str = "tags") -> Selection:
    for tag in required:
        selection = selection.having(under, tag)
    return selection


def searchable(id: str, episode: Episode, payload: Mapping[str, Any]) -> Point:
    """The point of an episode or a digest, as yet without its dense vector."""
    common = {
        "text": episode.text,
        "episode": episode.model_copy(update={"text": ""}).model_dump_json(exclude={"score"}),
        "subject": key(episode.subject),
        "at": micros(episode.at),
        "label": label(episode),
        "length": len(words_in(episode.text[:1_000])),
    }
    return Point(id, {**common, **payload}, {WORDS: episode_terms(episode)})


def episode_point(write: EpisodeWrite) -> Point:
    episode = Episode(**write.model_dump(exclude={"space", "arrival"}))
    thread, alike = (write.space, write.subject, write.run_id), gist_tag(episode)
    payload = {
        "space": key(write.space),
        "thread": key(*thread),
        # Each thread has a stretch of its own on one long line, so finding a neighbour takes no filter.
        "place": (int.from_bytes(_digest(thread)) + write.arrival) % 2**53,
        "bundle": key(write.space, write.subject, write.untrusted, write.outcome, f"{write.at:%Y-%m}"),
        "arrival": write.arrival,
        "size": len(write.model_dump_json().encode()) + 100 * len(write.fields),
        "gist": alike,
        "tags": [EPISODE, alike, *tags(episode)],
    }
    return searchable(point_id(write.space, write.subject, write.id), episode, payload)


def episode_of(point: Point, score: float = 0.0) -> Episode:
    """Needs the payload key `episode`, and `text` if the text is wanted."""
    episode = Episode.model_validate_json(point.payload["episode"])
    return episode.model_copy(update={"text": point.payload.get("text", ""), "score": score})


def batches(points: Iterable[Point], most: int) -> Iterator[list[Point]]:
    """Lists that are small enough for one request, going by the payload key `size`."""
    batch: list[Point] = []
    size = 0
    for point in points:
        if batch and (len(batch) == most or size + point.payload["size"] > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(point)
        size += point.payload["size"]
    if batch:
        yield batch
