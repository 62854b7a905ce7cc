"""Refusing an approver's edit that a rule forbids, while the escalation is still open."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from prao.agent.config import FunctionRule
from prao.agent.expressions import ExpressionError, condition_holds
from prao.agent.tools import amounts_in
from prao.base.errors import InvalidInput, Unavailable, UnknownAgent
from prao.base.secrets import AgentSettings
from prao.run.escalations import Escalation
from prao.store.runs.workspace import Workspace
from prao.store.scheduling.intake import queue_name
from prao.store.store import Store

_MUST_ANSWER_IN, _MAY_ANSWER_IN = 15, 3

Send = Callable[[str, str | None, str], bool]
"""Passes a question's id and its tenant to the workers of a queue. False if there are none."""


def check_edit(store: Store, escalation: Escalation, edits: dict[str, Any], send: Send) -> None:
    """Raises InvalidInput, or Unavailable if only a worker can tell and none answers."""
    assert escalation.call
    claim, tool = store.leases.peek(escalation.tenant, escalation.run_id), escalation.call.tool
    definition = store.registry.pinned(str(claim.run.version), strict=False)
    rules = [definition.rule(tool).deny_when]
    with suppress(UnknownAgent):
        rules.append(store.registry.latest(escalation.agent).rule(tool).deny_when)
    args, agent = escalation.call.args | edits, definition.agent
    numbers = {name: float(each) for name, each in amounts_in(args, escalation.schema or {}).items()}
    space = Workspace(store, claim, definition, lambda: AgentSettings.of(definition.open_settings))
    item = next((each.item for each in claim.run.batch if each.id == escalation.call.id), None)
    needs_code = [
        rule
        for rule in rules
        if isinstance(rule, FunctionRule) or (agent.tenant_settings and "settings" in str(rule))
    ]
    objection: str | None = None
    for rule in rules:
        with suppress(ExpressionError):  # which a worker, who has the tool's own types, may not get
            if (
                isinstance(rule, bool | str)
                and rule not in needs_code
                and condition_holds(rule, space.scope(item_number=item, args=args | numbers))
            ):
                objection = f"The rule `{str(rule).lower() if rule is True else rule}` forbids this call."
    if objection is None:
        # A worker also knows the tool's validators and its quota.
        id = store.edit_checks.ask(space.keys, escalation.run_id, args)
        is_sent = send(id, escalation.tenant, queue_name(space.keys.namespace, agent.queue))
        deadline = time.monotonic() + is_sent * (_MUST_ANSWER_IN if needs_code else _MAY_ANSWER_IN)
        while (
            objection := store.edit_checks.objection(space.keys, id)
        ) is None and time.monotonic() < deadline:
            time.sleep(0.01)
    if objection:
        raise InvalidInput(
            f"Escalation {escalation.id} (approval) is still open, and the edit was not taken. {objection}"
        )
    if objection is None and needs_code:
        raise Unavailable(
            f"Escalation {escalation.id} is still open. Only a worker can check this edit against the rule "
            f"`{needs_code[0]}`, and none has answered. Start one, and try again."
        )
