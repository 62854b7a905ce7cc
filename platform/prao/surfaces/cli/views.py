"""Runs and escalations, as a person reads them."""

from prao.base.values import as_json
from prao.client.client import Client
from prao.run.calls import Call
from prao.run.cli_commands import MOST_CHOICES, cli_command, ways_to_resolve
from prao.run.escalations import Escalation
from prao.run.views import Run, Usage
from prao.surfaces.cli.outputs import show_value
from prao.surfaces.cli.terminal import Piece, say
from prao.surfaces.wording import about, ago, counted, dollars, given_files

_COLOURS = {"succeeded": "green", "failed": "red", "escalated": "yellow", "waiting": "cyan"}


def status_of(run: Run) -> Piece:
    return (run.status, _COLOURS.get(run.status, ""))


def show_request(run: Run) -> None:
    say((run.agent, "bold"), f"  run {run.id}")
    signal = run.signal
    facts = {
        "started": f"{run.created_at:%Y-%m-%d %H:%M:%S} UTC, from {signal.source}",
        "definition": run.agent_version,
        "parent": run.parent_id,
        "tenant": run.tenant,
        "key": run.key,
        "event": None if signal.type == "job" else signal.type,
        "subject": signal.subject,
        "text": signal.text,
        "data": signal.data,
        "messages": [message.text or message.data for message in signal.messages],
    }
    show_value({name: value for name, value in facts.items() if value}, indent=2)


def show_outcome(run: Run) -> None:
    if run.output is not None:
        show_value(run.output)
        say()
    elif run.reply and run.status == "escalated":
        say(("Meanwhile, the sender is to be told: ", "bold"), run.reply)
    for call in run.calls:
        if call.status == "drafted":
            say((f"Draft only: {call.tool} was not carried out.", "bold yellow"))
            show_value(call.args, indent=2)
    if attached := [name for name in run.files if name not in given_files(run)]:
        save = cli_command(run.tenant, "show", run.id, "--save", ".")
        say(f"Files: {', '.join(attached)}. To save them: {save}")
    if run.undo_of or run.undone_by:
        say(
            f"It is an undo of run {run.undo_of}."
            if run.undo_of
            else f"Its latest undo is run {run.undone_by}."
        )
    if run.cancelling:
        say(f"{run.cancelling} It ends once the step in flight has settled.")
    if run.failure:
        say((f"{run.failure.reason}: ", "bold red"), run.failure.message)
    waiting = f" for {run.waiting_for}" if run.waiting_for and run.status == "waiting" else ""
    say(f"Run {run.id}: ", status_of(run), waiting, (f" ({_spent(run.usage, run.replans)})", "dim"))
    if run.waiting_for and run.status in ("queued", "running"):
        say(f"It is waiting for {run.waiting_for}.")


def _spent(usage: Usage, replans: int) -> str:
    parts = [counted(usage.tool_calls, "tool call")]
    if usage.model_calls:
        tokens = counted(usage.input_tokens + usage.output_tokens, "token")
        parts += [counted(usage.model_calls, "model call"), tokens, f"cost {dollars(usage.usd)}"]
    return ", ".join([*parts, *([counted(replans, "replan")] if replans else [])])


def show_children(client: Client, run: Run, margin: str = "  ") -> None:
    for child_id in run.children:
        child, last = client.get(child_id), child_id == run.children[-1]
        branch = "└─ " if last else "├─ "
        say(margin, branch, (child.agent, "bold"), f" {child.id} ", status_of(child), f"  {about(child, 60)}")
        show_children(client, child, margin + ("   " if last else "│  "))


def show_escalation(escalation: Escalation, tenant: str | None) -> None:
    expiry = f", expires {escalation.expires_at:%Y-%m-%d %H:%M} UTC" if escalation.expires_at else ""
    when = f"  priority {escalation.priority:.2f}, {ago(escalation.created_at)}{expiry}"
    say((f"{escalation.agent} needs a person: {escalation.reason}", "bold yellow"), (when, "dim"))
    say(escalation.summary, indent=2)
    if escalation.question and escalation.question not in escalation.summary:
        say(("Question: ", "bold"), escalation.question, indent=2)
    if escalation.call:
        _show_call(escalation.call)
    if escalation.approvals_needed > 1 or escalation.approvers:
        among = f". It may be approved by {', '.join(escalation.approvers)}" if escalation.approvers else ""
        say(f"It has {escalation.tally}{among}.", indent=2)
    if escalation.choices and len(escalation.choices) > MOST_CHOICES:
        show_value({"Choices": escalation.choices}, indent=2)
    elif escalation.schema and not escalation.choices and escalation.reason != "approval":
        say(("The value must match: ", "bold"), as_json(escalation.schema), indent=2)
    say("To answer, run one of:", indent=2)
    for way in ways_to_resolve(escalation, tenant):
        say((way, "cyan"), indent=4)
    say((f"The whole run: {cli_command(tenant, 'show', escalation.run_id)}", "dim"), indent=2)


def show_closed_escalation(escalation: Escalation) -> None:
    answer, how = escalation.resolution, escalation.status
    if answer and how == "resolved":
        how = f"{answer.action} by {answer.by or 'someone'}"
    when = f"  {escalation.closed_at:%Y-%m-%d %H:%M} UTC, {escalation.id}"
    say((f"{escalation.agent}, {escalation.reason}: {how}", "bold"), (when, "dim"))
    say(escalation.summary, indent=2)
    if escalation.call:
        _show_call(escalation.call)
    given = answer.model_dump(include={"args", "value", "note"}, exclude_none=True) if answer else {}
    if given:
        show_value(given, indent=2)
    say((f"The whole run: {cli_command(escalation.tenant, 'show', escalation.run_id)}", "dim"), indent=2)


def _show_call(call: Call) -> None:
    """Whole, since an approval covers these exact arguments."""
    say(("Call: ", "bold"), call.tool, indent=2)
    if call.args:
        show_value(call.args, indent=4)
