"""The decision log: rulings that stay whole in every later prompt."""

from collections.abc import Iterable

from prao.base.errors import ToolError
from prao.base.records import Record
from prao.base.values import as_json

MAX_LOG = 24_000


class Decision(Record):
    key: str
    ruling: str
    reason: str = ""
    run_id: str | None = None
    untrusted: bool = False

    def line(self) -> str:
        return as_json(self.model_dump(include={"key", "ruling", "reason"}, exclude_defaults=True))


def _same(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def ruling_on(log: Iterable[Decision], key: str) -> Decision | None:
    return next((decision for decision in log if _same(decision.key, key)), None)


def decided(log: list[Decision], new: Decision, *, overrule: bool, merges: list[str]) -> list[Decision]:
    """The log with `new` in it, in place of the decisions that it merges. Raises ToolError."""
    standing = ruling_on(log, new.key)
    if standing and not overrule and not merges:
        if _same(standing.ruling, new.ruling):
            return log
        raise ToolError(
            f'"{standing.key}" is already decided: {standing.ruling}. '
            "Follow that ruling, or pass overrule=true with the reason for changing it."
        )
    if merges and not overrule:
        raise ToolError("Merging replaces earlier rulings, so it needs overrule=true.")
    replaced = [ruling_on(log, key) for key in (new.key, *merges)]
    result = [decision for decision in log if decision not in replaced] + [new]
    if (size := _size(result)) > MAX_LOG and size > _size(log):
        raise ToolError(
            f"The decision log is full (the limit is {MAX_LOG:,} characters). Merge related rulings first: "
            "call decide with one ruling that covers them, merges=[their keys] and overrule=true."
        )
    return result


def _size(log: list[Decision]) -> int:
    return sum(len(decision.line()) for decision in log)
