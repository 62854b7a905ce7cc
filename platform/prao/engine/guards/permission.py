"""Which tools an agent may call, with which arguments, and on whose word. A rule that fails, fails closed."""

import re
from collections.abc import Callable, Sequence

from prao.agent.config import FunctionRule, ToolRule
from prao.agent.expressions import ExpressionError, parse_condition
from prao.agent.plans import Step, walk
from prao.agent.tools import Effect
from prao.base.errors import suggest
from prao.engine.guards.verdicts import Verdict
from prao.run.calls import SUCCEEDED
from prao.run.meta_tools import IN_ANY_SOLVE
from prao.store.runs.workspace import Workspace

_ALWAYS = ("wait", "judge", "ask_human", "escalate", "finish", "decide", "note", "read_result")
"""Meta tools that reach nothing outside the run's own work, so a model may use them unlisted."""

Rule = bool | str | FunctionRule


def unknown_tool(space: Workspace, name: str) -> str | None:
    """For a name that a model chose. A playbook's names were checked when it was loaded."""
    solving = space.run.solving
    known = [*solving.tools, *IN_ANY_SOLVE] if solving else [*space.definition.tools, *_ALWAYS]
    return None if name in known else f'There is no tool "{name[:80]}". {suggest(name[:80], known)}'


def borrowed_id(space: Workspace, step: Step) -> str | None:
    """A rule that reads `steps.ID` means the playbook's step. A model may only retry one that is owed."""
    playbook = space.agent.playbook
    written = {each.id: each for _, each in walk(playbook.steps if playbook else [])}
    if not step.id or step.id not in written or _steps_read(space).isdisjoint({step.id, ""}):
        return None
    outcome = space.run.outcomes.get(step.id)
    owed = not (outcome and outcome.status in SUCCEEDED)
    if owed and step.tool and step.tool == written[step.id].tool and step.tool not in _ALWAYS:
        return None
    return f'The id "{step.id}" belongs to a step of the playbook that a rule reads. Choose another.'


def _steps_read(space: Workspace) -> set[str]:
    sources: list[Rule | None] = [space.agent.done_when]
    for rule in space.definition.rules.values():
        sources += [rule.needs_approval, rule.deny_when]
        sources += [rule.quota.sum, rule.quota.by] if rule.quota else []
    return {
        name
        for source in sources
        if isinstance(source, str)
        for name, _ in parse_condition(source).step_fields
    }


def denial(rules: Sequence[ToolRule], holds: Callable[[Rule], bool]) -> Verdict | None:
    for rule in rules:
        try:
            if holds(rule.deny_when):
                return Verdict(
                    "deny_when", "deny", f"The rule `{_written(rule.deny_when)}` forbids this call."
                )
        except ExpressionError as error:
            return Verdict(
                "deny_when", "deny", f"The call is denied because its rule cannot be checked: {error}."
            )
    return None


def what_to_read_again(space: Workspace, rules: Sequence[Rule]) -> str:
    """A model still sees what earlier runs of its conversation read, but a rule's `calls` does not."""
    sources = [rule for rule in rules if isinstance(rule, str) and "calls" in parse_condition(rule).variables]
    if not (sources and space.run.earlier):
        return ""
    words = set(re.findall(r"[\w-]+", " ".join(sources)))
    reads = [name for name, spec in space.definition.tools.items() if name in words and spec.effect == "read"]
    advice = f" Call {' and '.join(reads)} again first." if reads else ""
    return f" The rule sees only the calls made since the latest signal.{advice}"


def approval(rules: Sequence[ToolRule], effect: Effect, holds: Callable[[Rule], bool]) -> Verdict:
    for rule in rules:
        if rule.needs_approval is None and effect == "irreversible":
            return Verdict("needs_approval", "ask", "It cannot be undone.")
        try:
            if holds(rule.needs_approval or False):
                return Verdict(
                    "needs_approval", "ask", f"The rule is `needs_approval: {_written(rule.needs_approval)}`."
                )
        except ExpressionError as error:
            return Verdict("needs_approval", "ask", f"Its rule cannot be checked: {error}.")
    match rules[0].needs_approval:
        case None:
            why = f"its effect is {effect}"
        case str() | FunctionRule() as written:
            why = f"`needs_approval: {written}` does not hold"
        case _:
            why = "the rule is `needs_approval: false`"
    return Verdict("needs_approval", "allow", why)


def _written(rule: Rule | None) -> str:
    return str(rule).lower() if isinstance(rule, bool) else str(rule)
