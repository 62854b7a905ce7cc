"""`steps.yaml`: the YAML playbook that a Python one replaced, kept for extenders that rely on its ids."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prao.agent.expressions import ExpressionError, parse_condition

KEPT_STEPS = "steps.yaml"


def relies_on(kept: dict[str, Any], extender: dict[str, Any]) -> bool:
    """Whether an agent, with all that it inherits, needs the `kept` playbook in place of the function."""
    playbook = _map(extender.get("playbook"))
    if not playbook.get("function"):
        # Its own version of the steps, for which the `output` and `done_when` of the old ones were written.
        return bool(_ids(playbook) & _ids(_map(kept.get("playbook"))))
    return playbook.get("output") is not None or any(map(_reads_steps, _conditions(extender)))


def _conditions(agent: dict[str, Any]) -> Iterator[Any]:
    yield agent.get("done_when")
    for rule in map(_map, _list(agent.get("tools"))):
        quota = _map(rule.get("quota"))
        yield from (rule.get("needs_approval"), rule.get("deny_when"), quota.get("sum"), quota.get("by"))


def _reads_steps(condition: Any) -> bool:
    with suppress(ExpressionError):
        return isinstance(condition, str) and "steps" in parse_condition(condition).variables
    return False


def _ids(playbook: dict[str, Any]) -> set[str]:
    return {str(step["id"]) for step in _list(playbook.get("steps")) if "id" in _map(step)}


# Nothing has been validated yet. A value of the wrong type is reported later, with its line.
def _map(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
