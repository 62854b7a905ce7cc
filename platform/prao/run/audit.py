"""Who allowed which write, as a run's trace tells it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from prao.base.records import Record
from prao.run.views import Run, TraceEntry

_APPROVED = "approved by "


class Write(Record):
    """One call of a tool that changes something, with who or what allowed it.

    - `at` is when it was first tried, and `attempts` is how often it was.
    - `tenant`, `agent`, `agent_version`, `run_id`, `subject` and `call_id` say whose call it is.
    - `tool` and `args` are the call as it was made, after any edit.
    - `status` is `done`, `failed`, `uncertain`, or `unfinished` where the run has recorded no outcome.
    - `approvers` are the people who approved it. There are none if a rule allowed it.
    - `authority` says in words who or what allowed it.
    - `edited` names the arguments that an approver set, and `note` is what they wrote.
    """

    at: datetime
    tenant: str | None
    agent: str
    agent_version: str | None
    run_id: str
    subject: str | None
    call_id: str
    tool: str
    args: dict[str, Any]
    status: str
    attempts: int = 1
    approvers: list[str]
    authority: str
    edited: list[str] = []
    note: str | None = None


def writes_of(run: Run, trace: Iterable[TraceEntry]) -> list[Write]:
    """Oldest first. Tries of one call on one authority are one write."""
    statuses = {call.id: call.status for call in run.calls}
    writes: dict[tuple[str, str], Write] = {}
    approvals: list[dict[str, Any]] = []
    """Of the latest escalation. The last holds every edit."""
    for entry in trace:
        data = entry.data
        if entry.type == "escalated":
            approvals = []
        elif entry.type == "approved" or (entry.type == "resolved" and data.get("action") == "approve"):
            approvals.append(data)
        if entry.type != "write":
            continue
        authority, which = data["authority"], (data["call"], data["authority"])
        if which in writes:
            writes[which] = writes[which].model_copy(update={"attempts": writes[which].attempts + 1})
            continue
        # Release 0.1 named its one approver only in words.
        named = [authority.removeprefix(_APPROVED)] if authority.startswith(_APPROVED) else []
        given = approvals if named else []
        writes[which] = Write(
            at=entry.at,
            tenant=run.tenant,
            agent=run.agent,
            agent_version=data.get("version"),
            run_id=run.id,
            subject=run.signal.subject,
            call_id=data["call"],
            tool=data["tool"],
            args=data["args"],
            status=statuses.get(data["call"], "unfinished"),
            approvers=data.get("approvers") or named,
            authority=authority,
            edited=list(given[-1].get("args") or []) if given else [],
            note="\n".join(each["note"] for each in given if each.get("note")) or None,
        )
    return list(writes.values())
