"""All that a run did, read through a client. A real run and its replay are read alike."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from prao.agent.arguments import whole_numbers
from prao.base.durations import in_utc
from prao.base.errors import NotFound
from prao.base.values import as_json
from prao.client.client import Client
from prao.run.chat import Prompt, Reply
from prao.run.escalations import Escalation
from prao.run.views import Run, TraceEntry

TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?")
_DRIFT = 60
"""How many seconds a replay's clock may be off, beside the time that the real run spent working."""


@dataclass
class Stop:
    """Called with the reason why a replay cannot go on. The first reason stands."""

    why: str | None = None

    def __call__(self, why: str) -> None:
        self.why = self.why or why


class History:
    """Raises NotFound if the run, or a child of it, has expired."""

    def __init__(self, client: Client, run_id: str) -> None:
        self.client = client
        self.run: Run = client.get(run_id)
        self.trace = list(client.trace(run_id))
        self.children = [History(client, child) for child in self.run.children]
        self.escalations: dict[str, Escalation] = {}
        for entry in self.entries("escalated"):
            with suppress(NotFound):
                self.escalations[entry.data["id"]] = client.escalation(entry.data["id"])

    def family(self) -> Iterator["History"]:
        yield self
        for child in self.children:
            yield from child.family()

    def entries(self, kind: str) -> list[TraceEntry]:
        return [entry for entry in self.trace if entry.type == kind]

    @cached_property
    def model_calls(self) -> list[tuple[TraceEntry, Prompt, Reply]]:
        entries = self.entries("model_call")
        if not entries:
            return []
        # A live run may have made more since its trace was read.
        return list(
            zip(entries, self.client.prompts(self.run.id), self.client.replies(self.run.id), strict=False)
        )

    def alike(self, one: Any, other: Any) -> bool:
        """Whether two values are equal, but for times that were read from the clock a little apart."""
        texts = [as_json(whole_numbers(value)) for value in (one, other)]
        if texts[0] == texts[1]:
            return True
        if TIMESTAMP.split(texts[0]) != TIMESTAMP.split(texts[1]):
            return False
        pairs = zip(*map(TIMESTAMP.findall, texts), strict=True)
        return all(first == second or self._drifted(first, second) for first, second in pairs)

    def _drifted(self, *written: str) -> bool:
        try:
            first, second = (in_utc(datetime.fromisoformat(each)) for each in written)
        except ValueError:
            return False
        chosen = not any([first.second, first.microsecond, second.second, second.microsecond])
        return not chosen and abs((first - second).total_seconds()) <= _DRIFT + self.run.usage.seconds
