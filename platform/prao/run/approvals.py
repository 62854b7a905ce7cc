"""Counting approvals, where a call needs several people or particular ones."""

from collections.abc import Sequence

from prao.agent.config import ToolRule
from prao.base.errors import InvalidInput
from prao.base.records import Record
from prao.run.escalations import Escalation, Resolution


def _person(name: str) -> str:
    return " ".join(name.casefold().split())


class Terms(Record):
    """How many different people must approve, and who they may be. With no names, anyone may."""

    count: int = 1
    names: list[str] | None = None

    @classmethod
    def of(cls, rules: Sequence[ToolRule]) -> "Terms":
        """Today's names count, since people leave. The count is the largest that the run has known."""
        stated = [rule.approvers for rule in rules if rule.approvers]
        names = next((each.among for each in reversed(stated) if each.among), None)
        count = max((each.count for each in stated), default=1)
        return cls(count=min(count, len(names)) if names else count, names=names)

    def allows(self, name: str) -> bool:
        return not self.names or _person(name) in map(_person, self.names)

    def are_met(self, approvers: Sequence[str]) -> bool:
        return len({_person(name) for name in approvers if self.allows(name)}) >= self.count


def has_approved(escalation: Escalation, name: str) -> bool:
    return _person(name) in (_person(each.by or "") for each in escalation.approvals)


def with_approval(escalation: Escalation, new: Resolution) -> list[Resolution]:
    """The approvals of the same arguments, once `new` is counted.

    Each holds all edits. Raises InvalidInput.
    """
    terms = Terms(count=escalation.approvals_needed, names=escalation.approvers or None)
    shown = escalation.call.args if escalation.call else {}
    edits = {name: value for name, value in (new.args or {}).items() if value != shown.get(name)}
    name, fault = (new.by or "").strip(), None
    if not name:
        fault = "each approval needs the name of who gives it"
    elif not terms.allows(name):
        fault = f"{name} may not approve this. These may: {', '.join(escalation.approvers)}"
    elif new.revision not in (None, escalation.revision):
        fault = "its arguments have been edited since you saw them. Look at them again"
    elif not edits and has_approved(escalation, name):
        fault = f"{name} has approved already, and it takes {terms.count} different people"
    if fault:
        raise InvalidInput(f"Escalation {escalation.id} (approval) is still open: {fault}.")
    before = escalation.approvals[-1].args if escalation.approvals else None
    stated = {
        "by": name,
        "args": (before or {}) | edits or None,
        "revision": escalation.revision + bool(edits),
    }
    # An edit starts the count again, with the editor as the first.
    return [*([] if edits else escalation.approvals), new.model_copy(update=stated)]
