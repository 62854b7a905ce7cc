"""A claimed run, with all that is kept beside it, and what the step has changed so far."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from prao.agent.definitions import Definition
from prao.agent.expressions import Expression, Scope
from prao.base.durations import moment
from prao.base.results import decimals_in, with_decimals
from prao.base.schemas import Schema
from prao.base.secrets import AgentSettings
from prao.base.values import as_json, fingerprint, shortened
from prao.run.calls import SUCCEEDED, CallRecord, Outcome, StoredValue
from prao.run.spending import Spending
from prao.run.transitions import Changes
from prao.store.runs.conversations import earlier_runs
from prao.store.scheduling.leases import Claim
from prao.store.store import Store

_IN_PLACE = 600
HEAD = 4_000
"""The characters of a large result that a model sees before it has to page."""


class Workspace:
    def __init__(
        self, store: Store, claim: Claim, definition: Definition, settings: Callable[[], AgentSettings]
    ) -> None:
        self.store, self.claim, self.definition = store, claim, definition
        self.run, self.agent, self.keys = claim.run, definition.agent, claim.lease.keys
        self.run_data = store.run_data(claim.lease.key)
        self.changes = Changes()
        self.status = "running"
        self.waited_in_vain = 0.0
        """For a model that gave no answer."""
        self._load_settings = settings
        self._began = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._began

    @property
    def worked(self) -> float:
        """The seconds of this step that count toward `limits.time`."""
        return self.elapsed - self.waited_in_vain

    @property
    def now(self) -> float:
        """By Redis's clock, not this worker's."""
        return self.claim.now + self.elapsed

    @cached_property
    def settings(self) -> AgentSettings:
        return self._load_settings()

    @cached_property
    def earlier(self) -> list["Workspace"]:
        """The conversation's earlier runs that have not expired, oldest first. They are only read."""
        spaces = []
        for state, status in earlier_runs(self.store.connection, self.keys, self.run.earlier):
            lease = replace(self.claim.lease, run_id=state.id, key=self.keys.run(state.id), token="")
            claim = replace(self.claim, lease=lease, run=state)
            spaces.append(Workspace(self.store, claim, self.definition, lambda: self.settings))
            spaces[-1].status = status
        return spaces

    def note(self, kind: str, /, **data: Any) -> None:
        """Add an entry to the trace."""
        stated = {name: value for name, value in data.items() if value is not None}
        self.changes.trace.append((round(self.now, 3), self.claim.phase, kind, stated))

    def spend(self, **amounts: Any) -> None:
        spending = Spending(**amounts)
        self.run.spent += spending
        self.changes.spent += spending

    def store_value(self, name: str, value: Any) -> StoredValue:
        text = as_json(value)
        if len(text) <= _IN_PLACE:
            return StoredValue(value=value, decimals=decimals_in(value))
        self.changes.values[name] = value
        if len(text) > 2 * HEAD:
            self.changes.values[f"{name}.head"] = text[:HEAD]
        return StoredValue(
            name=name,
            head=shortened(value, 160),
            size=len(text),
            digest=fingerprint(text)[:12],
            decimals=decimals_in(value),
        )

    def heads(self, kept: Sequence[StoredValue]) -> list[str]:
        """Values as JSON, each cut to `HEAD` if it is much longer, without fetching all of it."""
        cut = [each.size > 2 * HEAD for each in kept]
        parts = [
            StoredValue(name=f"{each.name}.head") if long else each
            for each, long in zip(kept, cut, strict=True)
        ]
        return [part if long else as_json(part) for part, long in zip(self.fetch(parts), cut, strict=True)]

    def values(self, names: Sequence[str]) -> list[Any]:
        missing = [name for name in names if name not in self.changes.values]
        known = dict(zip(missing, self.run_data.values(missing), strict=True)) | self.changes.values
        return [known[name] for name in names]

    def fetch(self, kept: Sequence[StoredValue]) -> list[Any]:
        large = iter(self.values([each.name for each in kept if each.name]))
        return [with_decimals(next(large) if each.name else each.value, each.decimals) for each in kept]

    def calls(self, after: int = 0) -> list[CallRecord]:
        stored = self.run_data.calls(range(after + 1, self.run.calls + 1))
        fresh = {number: call for number, call in self.changes.calls.items() if number > after}
        return [call for _, call in sorted(({call.number: call for call in stored} | fresh).items())]

    def solve_arguments(self) -> dict[str, Any]:
        """Those of the `solve` that is under way."""
        assert self.run.solving
        arguments: dict[str, Any] = self.values([f"solve.{self.run.solving.call.id}"])[0]
        return arguments

    @property
    def output_schema(self) -> Schema | None:
        """For a model's final answer."""
        return self.solve_arguments().get("schema") if self.run.solving else self.agent.output_schema

    def outcomes(self) -> dict[str, Outcome]:
        """By step id: those of the plan, and of the current item of each `for_each` under way."""
        visible = dict(self.run.outcomes)
        for loop in self.run.cursor.loops:
            visible |= loop.outcomes
        return visible

    def scope(self, *, item_number: int | None = None, **more: Any) -> Scope:
        """What expressions may read. Each part is fetched only if it is named."""
        scope: dict[str, Any] = {
            "signal": lambda _: self.run.signal.for_expressions(),
            "settings": lambda _: self.settings.open,
            "decisions": lambda _: [
                each.model_dump(include={"key", "ruling", "reason"}) for each in self.run.decisions
            ],
            "now": lambda _: moment(self.now),
            "steps": self._steps,
            "calls": self._calls,
        }
        if loops := self.run.cursor.loops:
            name = f"{loops[-1].name}.item.{loops[-1].item if item_number is None else item_number}"
            scope["item"] = lambda _: with_decimals(*self.values([name, f"{name}.decimals"]))
        return scope | more

    def _steps(self, expression: Expression) -> dict[str, Any]:
        named = {step for step, _ in expression.step_fields}
        outcomes = {step: each for step, each in self.outcomes().items() if step in named or "" in named}
        results = self.fetch([outcome.result for outcome in outcomes.values()])
        return {
            step: {
                "ok": outcome.status in SUCCEEDED,
                "skipped": outcome.status == "skipped",
                "drafted": outcome.status == "drafted",
                "result": result,
                "error": outcome.error,
            }
            for (step, outcome), result in zip(outcomes.items(), results, strict=True)
        }

    def _calls(self, expression: Expression) -> list[dict[str, Any]]:
        calls = [call for call in self.calls() if not call.reuses]  # or a rule would count a write twice
        results = self.fetch(
            [call.result if "result" in expression.source else StoredValue() for call in calls]
        )
        return [
            call.public(None).model_dump() | {"result": result}
            for call, result in zip(calls, results, strict=True)
        ]
