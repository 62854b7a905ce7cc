"""The buttons on an escalation's message in Slack."""

from typing import ClassVar

from prao.base.records import Record
from prao.base.values import as_text, shortened
from prao.run.approvals import Terms, has_approved
from prao.run.escalations import Escalation

SHOWN_ARGUMENTS = 2_000
"""How many characters of a call's arguments a notice shows."""
_MOST_CHOICES = 10


class Button(Record):
    """What a button of a notice sends back when someone presses it.

    `escalation` is the escalation's id, and `tenant` is its tenant. `action` is the answer, and `choice` is
    the index of the chosen value, if it was a question. In Slack, each button's id begins with `PREFIX`.
    """

    PREFIX: ClassVar[str] = "prao:"

    escalation: str
    tenant: str | None = None
    recipient: int
    """The place in the escalation's `notify` of the channel, whose approvers may press."""
    action: str
    choice: int | None = None


def approver_name(escalation: Escalation, recipient: int, user: str) -> str | None:
    """The name that the agent's `notify` gives a Slack user."""
    approvers = escalation.notify[recipient].get("approvers")
    return approvers.get(user) if isinstance(approvers, dict) else None


def standing_of(escalation: Escalation, recipient: int, user: str) -> str | None:
    """What a Slack user is told who has pressed Approve, where the escalation is still open."""
    name = approver_name(escalation, recipient, user)
    if user not in escalation.notify[recipient].get("approvers", ()):
        return "You are not one of this agent's approvers, so nothing was done. Ask someone who is."
    if name and has_approved(escalation, name):
        missing = escalation.approvals_needed - len(escalation.approvals)
        return f"Your approval is counted. It takes {missing} more, from someone else."
    if escalation.revision:
        return (
            "The arguments have been edited since this message, so nothing was done. Approve in the console."
        )
    if name is None and (escalation.approvals_needed > 1 or escalation.approvers):
        return (
            "This call needs named approvers, and your Slack id is not mapped to a name. Approve in the "
            "console."
        )
    if name and not Terms(names=escalation.approvers).allows(name):
        return f"{name} may not approve this call, so nothing was done."
    return None


def buttons_for(escalation: Escalation, tenant: str | None, recipient: int) -> list[tuple[str, Button]]:
    """With their labels. An action that needs typing has none."""
    if not escalation.notify[recipient].get("approvers"):
        return []
    choices = escalation.choices or []
    offered: list[tuple[str, str, int | None]] = []
    if "answer" in escalation.actions and len(choices) <= _MOST_CHOICES:
        offered = [(shortened(choice, 70).strip() or '""', "answer", n) for n, choice in enumerate(choices)]
    withheld = {"answer", "finish"}
    if escalation.call and len(as_text(escalation.call.args)) > SHOWN_ARGUMENTS:
        withheld.add("approve")  # nobody approves what the message has cut short
    plain = (action for action in escalation.actions if action not in withheld)
    offered += [(action.replace("_", " ").capitalize(), action, None) for action in plain]
    place = {"escalation": escalation.id, "tenant": tenant, "recipient": recipient}
    return [(label, Button(action=action, choice=choice, **place)) for label, action, choice in offered]
