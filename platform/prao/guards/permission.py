"""Which tools an agent may call, with which arguments, and on whose word. A rule that fails, fails closed."""

from collections.abc import Sequence

from prao.domain.agents import ToolRule
from prao.domain.errors import suggest
from prao.domain.expressions import ExpressionError, Scope, holds
from prao.domain.tools import Effect
from prao.guards.verdicts import Verdict
from prao.state.workspace import Workspace

_ALWAYS = ("wait", "judge", "ask_human", "escalate", "finish", "decide", "note", "read_result")
"""Meta tools that reach nothing outside the run's own work, so a model may use them unlisted."""


def unknown_tool(space: Workspace, name: str) -> str | None:
    """For a name that a model chose. A playbook's names were checked when it was loaded."""
    known = [*space.definition.tools, *_ALWAYS]
    return None if name in known else f'There is no tool "{name[:80]}". {suggest(name[:80], known)}'


def denial(rules: Sequence[ToolRule], scope: Scope) -> Verdict | None:
    for rule in rules:
        try:
            if holds(rule.deny_when, scope):
                return Verdict(
                    "deny_when", "deny", f"The rule `{_written(rule.deny_when)}` forbids this call."
                )
        except ExpressionError as error:
            return Verdict(
                "deny_when", "deny", f"The call is denied because its rule cannot be checked: {error}."
            )
    return None


def approval(rules: Sequence[ToolRule], effect: Effect, scope: Scope) -> Verdict:
    for rule in rules:
        if rule.needs_approval is None and effect == "irreversible":
            return Verdict("needs_approval", "ask", "It cannot be undone.")
        try:
            if holds(rule.needs_approval or False, scope):
                return Verdict(
                    "needs_approval", "ask", f"The rule is `needs_approval: {_written(rule.needs_approval)}`."
                )
        except ExpressionError as error:
            return Verdict("needs_approval", "ask", f"Its rule cannot be checked: {error}.")
    if rules[0].needs_approval is None:
        return Verdict("needs_approval", "allow", f"effect: {effect}")
    return Verdict("needs_approval", "allow", f"needs_approval: {_written(rules[0].needs_approval)}")


def _written(rule: str | bool | None) -> str:
    return rule if isinstance(rule, str) else str(rule).lower()
