"""What is said of an escalation, and handing that to the notifier that the agent names."""

from pathlib import Path

from prao import plugins
from prao.base.entry_points import make_plugin
from prao.base.errors import RetryLater
from prao.base.secrets import AgentSettings
from prao.base.values import shortened
from prao.run.cli_commands import MOST_CHOICES, cli_command, ways_to_resolve
from prao.run.escalations import Escalation
from prao.run.slack_buttons import SHOWN_ARGUMENTS, buttons_for, standing_of
from prao.store.inbox.notices import Notice

NOTIFIERS = "prao.notifiers"


def notifier_named(name: str) -> plugins.Notifier:
    found: plugins.Notifier = make_plugin(NOTIFIERS, name, plugins.Notifier)
    return found


def send(
    notice: Notice, escalation: Escalation, settings: AgentSettings, data_folder: Path
) -> dict[str, str]:
    """Returns what identifies the message, if a new one was sent."""
    about = notice.about
    [(way, to)] = [entry for entry in escalation.notify[about.number].items() if entry[0] != "approvers"]
    notifier = notifier_named(way)
    if unset := [name for name in notifier.requires if not settings.resolved.get(name)]:
        # Worth another attempt, which may fall to a worker that has it.
        raise RetryLater(f"This worker has no {' or '.join(unset)}. Set it, and restart the worker.")

    def saying(text: str, commands: str = "") -> plugins.Notice:
        return plugins.Notice(
            to=to,
            text=settings.mask(text),
            commands=settings.mask(commands),
            key=f"{escalation.id}-{about.number}" + (f"-{about.user}" if about.kind == "reminder" else ""),
            attempt=notice.attempt,
            escalation_id=escalation.id,
            run_id=escalation.run_id,
            created_at=escalation.created_at,
            settings=settings.resolved,
            buttons=buttons_for(escalation, about.tenant, about.number) if commands else (),
            data_folder=data_folder,
        )

    if about.kind in ("ask", "reminder"):
        text, commands = _words(escalation, about.tenant)
        receipt = (
            notifier.send(saying(f"Reminder: {text}" if about.kind == "reminder" else text, commands)) or {}
        )
        # A receipt is stored, and shown in the trace. It is found again by its recipient.
        return {str(name): settings.mask(str(value)) for name, value in receipt.items()} | {way: to}
    receipts = [each for each in escalation.notified if each.get(way) == to]
    if about.kind == "update":
        for receipt in receipts:
            notifier.update(saying(_closing_words(escalation)), receipt)
    elif receipts and (standing := standing_of(escalation, about.number, about.user)):
        notifier.refuse(saying(standing), receipts[-1], about.user)
    return {}


def _words(escalation: Escalation, tenant: str | None) -> tuple[str, str]:
    """The notice's text, whose first line is its title, and the commands that answer it."""
    parts = [f"{escalation.agent} needs a person: {escalation.reason}", *_matter(escalation)]
    if len(escalation.choices or []) > MOST_CHOICES:
        parts.append(f"Choices: {shortened(escalation.choices, 1_000)}")
    elif escalation.schema and not escalation.choices and escalation.reason != "approval":
        parts.append(f"The value must match: {shortened(escalation.schema, 1_000)}")
    if escalation.expires_at:
        parts.append(f"It expires on {escalation.expires_at:%Y-%m-%d at %H:%M} UTC.")
    parts.append(f"The whole run: {cli_command(tenant, 'show', escalation.run_id)}\nTo answer, run one of:")
    return "\n\n".join(parts), "\n".join(ways_to_resolve(escalation, tenant))


def _closing_words(escalation: Escalation) -> str:
    outcome, answer = (
        [f"{escalation.agent} no longer needs a person: {escalation.status}"],
        escalation.resolution,
    )
    if answer:
        outcome = [
            f"{escalation.agent}: {' and '.join([*answer.others, answer.by or 'someone'])} answered with "
            f"{answer.action}"
        ]
        given = {"Value": answer.value, "Changed": answer.args, "Note": answer.note}
        outcome += [f"{name}: {shortened(value, 500)}" for name, value in given.items() if value is not None]
    return "\n\n".join(["\n".join(outcome), *_matter(escalation)])


def _matter(escalation: Escalation) -> list[str]:
    parts = [shortened(escalation.summary, 5_000)]
    if escalation.question and escalation.question not in escalation.summary:
        parts.append(f"Question: {shortened(escalation.question, 2_000)}")
    if escalation.call:
        parts.append(f"Call: {escalation.call.tool} {shortened(escalation.call.args, SHOWN_ARGUMENTS)}")
    if escalation.approvals and escalation.status == "open":
        parts.append(escalation.tally)
    return parts
