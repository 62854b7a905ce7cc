"""One ticket, told as it happens."""

import sys
import textwrap
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

import typer

from prao.base.errors import Unavailable
from prao.run.calls import spelled
from prao.run.views import Run, TraceEntry
from prao.runtime.embedded.home import last_words
from prao.surfaces.cli.demo.stage import Stage
from prao.surfaces.cli.terminal import say, width
from prao.surfaces.trace_words import step_words

_ROUTINE = ("submitted", "skipped", "observed", "ended")
_HOUSEKEEPING = ("read_request", "decide")
_LABEL, _WIDEST = 9, 120


def tell(label: str, text: str, style: str = "") -> None:
    lines = textwrap.wrap(text, max(40, min(width(), _WIDEST) - _LABEL - 2), break_on_hyphens=False)
    for number, line in enumerate(lines):
        say((f"{'' if number else label:>{_LABEL}}  ", "dim"), (line, style))


@dataclass(frozen=True)
class Ticket:
    customer: str
    order_id: str
    text: str


class Story:
    def __init__(self, stage: Stage, agent: str, ticket: Ticket) -> None:
        self._stage, self._client, self._ticket, self._seen = stage, stage.client, ticket, 0
        tell("customer", f"{ticket.customer}: {ticket.text}", "cyan")
        data = {"order_id": ticket.order_id}
        self._run_id = self._client.submit(agent, ticket.text, data=data, subject=ticket.customer).id

    def follow(self) -> Run:
        """Until the run ends, needs a person or has its worker killed."""
        worker, stopped = self._stage.workers[-1], False
        while not stopped:
            stopped = not worker.running
            with suppress(TimeoutError):
                stopped = bool(self._client.wait(self._run_id, timeout=0.1))
            for entry in self._client.trace(self._run_id, after=self._seen):
                self._seen = entry.seq
                tell(entry.phase, _in_brief(entry) or "")
        if not (worker.running or worker.killed):
            raise Unavailable(f"The demo's worker has stopped. {last_words(worker.log)}")
        return self._client.get(self._run_id)

    def finish(self) -> Run:
        """Follow the run through its approvals, and tell how it came out."""
        while (run := self.follow()).escalation_id:
            escalation = self._client.escalation(run.escalation_id)
            if escalation.reason == "no_model":
                raise Unavailable(f"Check PRAO_MODEL, or unset it to use the playbook. {escalation.summary}")
            if escalation.reason != "approval" or not escalation.call:
                choices = ", ".join(escalation.actions)
                tell("inbox", f"It waits here with all that it tried. A person may: {choices}.", "yellow")
                return run
            tell("inbox", f"Approve {spelled(escalation.call.tool, escalation.call.args)}?", "yellow")
            action = "approve" if _approves() else "reject"
            self._client.resolve(escalation.id, action, by="you" if _at_a_terminal() else "the demo")
        if run.failure:
            tell("failed", run.failure.message, "red")
        elif run.output:
            tell("reply", run.output["reply"], "cyan")
        return run

    def refunds(self) -> int:
        """Tells what the shop's own file holds for this order, whatever the run says."""
        order_id = self._ticket.order_id
        found = [each for each in self._stage.payouts() if each["order_id"] == order_id]
        listed = ", ".join(
            f"{each['id']}, {Decimal(each['amount']):,.2f} {each['currency']}" for each in found
        )
        tell("payouts", f"order {order_id}: {listed or 'nothing'}")
        return len(found)


def _in_brief(entry: TraceEntry) -> str | None:
    """Less than `prao run` says of a step."""
    data = entry.data
    if entry.type in _ROUTINE or data.get("tool") in _HOUSEKEEPING:
        return None
    match entry.type, data:
        case "diverged", _ if entry.phase == "observe":
            return None  # the call's own line has said why
        case "guard", {"why": str(why)}:
            return f"held by a guard. {why}" if data["verdict"] == "ask" else None
        case "write", {"tool": tool}:
            return f"calling {tool}, with the intent on record"
        case "called", {"result": {"policy": gist} | {"refund_id": gist}}:
            return step_words(entry.model_copy(update={"data": data | {"result": gist}}))
    return step_words(entry)


def _at_a_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stdout.isatty())


def _approves() -> bool:
    if _at_a_terminal():
        return typer.confirm(f"{'you':>{_LABEL}}  Approve", default=True)
    tell("", "There is no terminal to ask at, so the demo is approving.", "bold")
    return True
