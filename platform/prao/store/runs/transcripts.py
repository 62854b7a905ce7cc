"""Reading transcripts, and the prompts that were made from them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prao.run.chat import Prompt, Reply
from prao.run.transcript import Entry, Span, joined, prompt_from
from prao.store.connection import Connection
from prao.store.keys import Keys
from prao.store.runs.run_data import RunData, RunParts

_CACHED_TOKENS = 10_000_000


def entry_name(index: int) -> str:
    return f"transcript.{index}"


class Transcripts:
    """Entries never change, so a process keeps those that it has read, and a step fetches only the new."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._cache: OrderedDict[tuple[str, bytes], tuple[dict[int, Entry], int]] = OrderedDict()
        """By a run's key and the time it was created, since an erased run's id can be used again."""
        self._cached_tokens = 0
        self._lock = threading.Lock()

    def read(self, keys: Keys, spans: Sequence[Span]) -> list[Entry | None]:
        """Each entry of the spans, in order. None stands for one whose run has expired or was erased."""
        runs = list(dict.fromkeys(span.run for span in spans))
        created = self._connection.batch([("HGET", keys.run(run), "created") for run in runs])
        found = {
            run: self._of_run(keys.run(run), at, [span for span in spans if span.run == run]) if at else {}
            for run, at in zip(runs, created, strict=True)
        }
        return [found[run].get(index) for run, start, end in spans for index in range(start, end)]

    def _of_run(self, key: str, created: bytes, spans: list[Span]) -> dict[int, Entry]:
        with self._lock:
            known, tokens = self._cache.pop((key, created), ({}, 0))
            self._cached_tokens -= tokens
        wanted = {index for span in spans for index in range(span.start, span.end)}
        tokens -= sum(known[index].tokens for index in known.keys() - wanted)
        entries = {index: known[index] for index in known.keys() & wanted}
        missing = list(wanted - known.keys())
        stored = RunData(self._connection, key).values([entry_name(index) for index in missing])
        for index, fields in zip(missing, stored, strict=True):
            if fields:
                entries[index] = Entry.model_validate(fields)
                tokens += entries[index].tokens
        with self._lock:
            self._cached_tokens += tokens - self._cache.get((key, created), ({}, 0))[1]
            self._cache[key, created] = entries, tokens
            while self._cached_tokens > _CACHED_TOKENS:
                self._cached_tokens -= self._cache.popitem(last=False)[1][1]
        return entries

    def prompts(
        self, keys: Keys, run_data: RunParts, archived: Callable[[str], RunParts] | None = None
    ) -> list[Prompt]:
        """`archived` gives the parts of a run that has left Redis, by its id."""

        def entries(spans: list[Span]) -> Iterator[Entry]:
            places = ((run, index) for run, start, end in spans for index in range(start, end))
            for (run, index), entry in zip(places, self.read(keys, spans), strict=True):
                fields = archived(run).values([entry_name(index)])[0] if archived and not entry else None
                yield from [entry] if entry else [Entry.model_validate(fields)] if fields else []

        calls = _model_calls(run_data)
        names = list({call["prefix"] for call in calls})
        prefixes = dict(zip(names, run_data.values(names), strict=True))
        return [
            prompt_from(prefixes[call["prefix"]], list(entries(_spans(call["spans"]))))
            if "spans" in call
            else Prompt(user=call["user"], **prefixes[call["prefix"]])
            for call in calls
        ]

    def replies(self, run_data: RunParts) -> list[Reply]:
        calls = _model_calls(run_data)
        entries = iter(run_data.values([entry_name(call["entry"]) for call in calls if "entry" in call]))
        said = (next(entries)["message"] if "entry" in call else call.get("reply", {}) for call in calls)
        return [Reply(text=each.get("text", ""), requests=each.get("requests", [])) for each in said]


def _model_calls(run_data: RunParts) -> list[dict[str, Any]]:
    return run_data.values([entry.data["prompt"] for entry in run_data.trace() if entry.type == "model_call"])


def _spans(stored: list[list[Any]]) -> list[Span]:
    return joined(Span(*span) for span in stored)
