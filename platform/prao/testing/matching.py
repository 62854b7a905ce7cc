"""Holding what happened against what a case expects."""

from collections.abc import Iterator, Mapping
from typing import Any

from prao.agent.expressions import ExpressionError, condition_holds
from prao.agent.loading.problems import Fault
from prao.agent.plans import Location
from prao.base.values import as_json, shortened
from prao.testing.cases import CallPattern, Expectation


def unmet(expected: Expectation, observed: Mapping[str, Any]) -> Iterator[Fault]:
    """Each expectation that broke, and what happened instead."""
    for key in ("status", "output", "escalations", "prompt", "files", "run"):
        if key in expected.model_fields_set:
            yield from _mismatches(getattr(expected, key), observed[key], (key,))
    yield from _missing_call(expected, observed["calls"])
    if expected.writes is not None:
        missing, others = paired_off(expected.writes, observed["writes"])
        for number in missing:
            wanted = expected.writes[number].model_dump(exclude_unset=True)
            yield ("writes", number), f"no write is left that matches {shown(wanted)}"
        yield from ((("writes",), f"one more write was attempted: {told(call)}") for call in others)
    for number, pattern in enumerate(expected.never):
        for call in observed["calls"]:
            if fits(pattern.model_dump(exclude_unset=True), call):
                yield ("never", number), f"{call['id']} is such a call: {told(call)}"
    usd = observed["run"]["usage"]["usd"]
    if expected.max_usd is not None and (usd is None or usd > expected.max_usd):
        cost = "the model's price is unknown: set PRAO_PRICES" if usd is None else f"it cost ${usd:g}"
        yield ("max_usd",), f"expected at most ${expected.max_usd:g}, and {cost}"
    for number, rule in enumerate(expected.holds):
        try:
            if not condition_holds(rule, observed):
                yield ("holds", number), f"`{rule}` is false"
        except ExpressionError as error:
            yield ("holds", number), str(error)


def fits(wanted: Any, found: Any) -> bool:
    return next(_mismatches(wanted, found, ()), None) is None


def shown(value: Any) -> str:
    return shortened(as_json(value), 600)


def told(call: Mapping[str, Any]) -> str:
    return f"{call['tool']}({shown(call['args'])}) {call['status']}"


def paired_off(
    patterns: list[CallPattern], calls: list[dict[str, Any]]
) -> tuple[list[int], list[dict[str, Any]]]:
    """Give each pattern a call of its own. Returns the numbers of those left without, and the calls left."""
    wanted = [pattern.model_dump(exclude_unset=True) for pattern in patterns]
    owners: dict[int, int] = {}

    def place(number: int, tried: set[int]) -> bool:
        fitting = [at for at, call in enumerate(calls) if fits(wanted[number], call)]
        # A free call if there is one, or else one whose pattern can move to another.
        for at in sorted(fitting, key=owners.__contains__):
            if at not in tried:
                tried.add(at)
                if at not in owners or place(owners[at], tried):
                    owners[at] = number
                    return True
        return False

    missing = [number for number in range(len(patterns)) if not place(number, set())]
    return missing, [call for at, call in enumerate(calls) if at not in owners]


def _missing_call(expected: Expectation, calls: list[dict[str, Any]]) -> Iterator[Fault]:
    for number, pattern in enumerate(expected.calls):
        wanted = pattern.model_dump(exclude_unset=True)
        found = next((place for place, call in enumerate(calls) if fits(wanted, call)), None)
        if found is None:
            since = " after the one before" if number else ""
            made = ", ".join(call["tool"] for call in calls) or "none"
            yield ("calls", number), f"no call{since} matches {shown(wanted)}; found {shortened(made, 300)}"
            return
        calls = calls[found + 1 :]


def _mismatches(wanted: Any, found: Any, place: Location) -> Iterator[Fault]:
    if isinstance(wanted, dict) and wanted and wanted.keys() <= {"contains", "lacks"}:
        for test, parts in wanted.items():
            for part in parts if isinstance(parts, list) else [parts]:
                if not isinstance(found, str | list) or _has(found, part) != (test == "contains"):
                    yield place, f"expected a value that {test} {shown(part)}, found {shown(found)}"
    elif isinstance(wanted, dict) and isinstance(found, dict):
        for key, value in wanted.items():
            if key in found:
                yield from _mismatches(value, found[key], (*place, key))
            else:
                yield (*place, key), f"it is missing; there are {', '.join(found) or 'no keys'}"
    elif isinstance(wanted, list) and isinstance(found, list) and len(wanted) == len(found):
        for number, (one, other) in enumerate(zip(wanted, found, strict=True)):
            yield from _mismatches(one, other, (*place, number))
    elif wanted != found or isinstance(wanted, bool) != isinstance(found, bool):
        yield place, f"expected {shown(wanted)}, found {shown(found)}"


def _has(whole: str | list[Any], part: Any) -> bool:
    return str(part) in whole if isinstance(whole, str) else any(fits(part, item) for item in whole)
