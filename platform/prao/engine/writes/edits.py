"""Whether a person's edit of a call would be refused, asked while its escalation is still open."""

from typing import Any

from prao.base.errors import InvalidInput
from prao.engine.calls.invocation import ValidCall, rules_for, tool_for
from prao.engine.guards import permission, quotas
from prao.engine.guards.rules import RuleReader
from prao.engine.guards.verdicts import Verdict
from prao.engine.step_context import StepContext
from prao.engine.writes import states


def objection(context: StepContext, args: dict[str, Any]) -> str | None:
    """`args` are all of the arguments, as edited. Nothing is changed."""
    asking = (
        each for each in context.run.batch if isinstance(states.state_of(each), states.AwaitingApproval)
    )
    pending = next(asking, None)
    if pending is None:
        return None
    tool = tool_for(context, pending.tool)
    try:
        call = ValidCall(pending, tool, tool.bind(args), rules_for(context, pending))
    except InvalidInput as error:
        return str(error)
    reader = RuleReader(context, call)
    denial = permission.denial(call.rules, reader.holds)
    quota = call.quota
    if denial or not quota:
        return denial.why if denial else None
    share = quotas.share(quota, context.run.agent, pending.tool, reader)
    if isinstance(share, Verdict):
        return share.why
    used = context.store.ledger.in_use(context.keys, share)
    is_over = quota.over == "deny" and round(used + share.amount, 9) > quota.max
    return quotas.overrun(quota, share, used).why if is_over else None
