"""Reading a tool's rules for one call, whether they are CEL or Python functions."""

import inspect
from decimal import Decimal
from typing import Any

from prao.agent.arguments import Arguments
from prao.agent.config import FunctionRule
from prao.agent.expressions import ExpressionError, condition_holds, parse_condition
from prao.agent.tools import Tool, ToolOptions
from prao.base.results import DecimalText
from prao.base.values import shortened
from prao.engine.calls.invocation import Invocation, ValidCall
from prao.engine.guards.verdicts import Verdict
from prao.engine.step_context import LoadedRule, StepContext
from prao.run.calls import ToolResult

_AS_A_READ = ToolOptions(effect="read", timeout=30)


class RuleReader:
    """Its methods raise ExpressionError for a rule that cannot be read."""

    def __init__(self, context: StepContext, call: ValidCall) -> None:
        self._context, self._call = context, call

    def holds(self, rule: bool | str | FunctionRule) -> bool:
        if not isinstance(rule, FunctionRule):
            return rule if isinstance(rule, bool) else condition_holds(rule, self._call.scope(self._context))
        if not self._loaded(rule):
            return False  # `changed` sends the call to a person
        answer = self._called(rule)
        if not isinstance(answer, bool):
            raise ExpressionError(f"{rule} returned {shortened(answer, 60)}, which is not True or False")
        return answer

    def value(self, rule: str | FunctionRule, *, canonical: bool = True) -> Any:
        if isinstance(rule, str):
            return parse_condition(rule).value(self._call.scope(self._context, canonical=canonical))
        value = self._called(rule)
        return float(Decimal(value)) if isinstance(value, DecimalText) else value

    def changed(self) -> Verdict | None:
        """A function cannot be pinned as CEL is, so a person stands in for one that is no longer there."""
        for rule in (each for entry in self._call.rules for each in entry.functions):
            loaded = self._loaded(rule)
            if not loaded or loaded.code != rule.code:
                return Verdict(
                    "needs_approval", "ask", f"The code of its rule {rule} has changed since this run began."
                )
        return None

    def _loaded(self, rule: FunctionRule) -> LoadedRule | None:
        return self._context.services.toolbox.rule(self._context.definition, rule.function)

    def _called(self, rule: FunctionRule) -> Any:
        loaded, args = self._loaded(rule), self._call.args
        if not loaded:
            raise ExpressionError(f"{rule} is no longer deployed")
        parameters = inspect.signature(loaded.function).parameters
        known = args.shown | args.values | args.amounts
        takes_all = any(each.kind == each.VAR_KEYWORD for each in parameters.values())
        values = dict(args.values) if takes_all else {}
        values |= {name: known[name] for name in parameters if name in known}
        # As a read: on another thread, within a time, and with a `ctx`.
        call = ValidCall(
            self._call.pending, Tool(loaded.function, _AS_A_READ, str(rule)), Arguments(values, {}), []
        )
        result = Invocation(self._context, call, loaded.function).result()
        if isinstance(result, ToolResult) and result.error is None:
            return result.result
        why = result.error if isinstance(result, ToolResult) else result.why
        raise ExpressionError(str(why).rstrip("."))
