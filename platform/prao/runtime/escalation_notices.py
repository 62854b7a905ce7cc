"""What is said of an escalation in Slack and by email."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta
from typing import Any

from prao.domain.buttons import SHOWN_ARGUMENTS, buttons_for
from prao.domain.commands import MOST_CHOICES, command, ways_to_resolve
from prao.domain.errors import RetryLater, ToolError
from prao.domain.escalations import Escalation
from prao.domain.secrets import AgentSettings
from prao.domain.values import shortened
from prao.state.notices import Notice

_CLOCKS_DIFFER = timedelta(minutes=10)
_NO_APPROVER = "You are not one of this agent's approvers, so nothing was done. Ask someone who is."


def send(notice: Notice, escalation: Escalation, settings: AgentSettings) -> dict[str, str]:
    """Returns what identifies the message, if a new one was sent."""
    recipient, key = escalation.notify[notice.about.number], f"{escalation.id}-{notice.about.number}"
    if "slack" in recipient:
        return _by_slack(notice, escalation, settings, recipient["slack"], key)
    text, commands = map(settings.mask, _words(escalation, notice.about.tenant))
    return _by_email(settings.resolved, recipient["email"], text, commands, key)


def _words(escalation: Escalation, tenant: str | None) -> tuple[str, str]:
    """The notice's text, whose first line is its title, and the commands that answer it."""
    parts = [f"{escalation.agent} needs a person: {escalation.reason}", *_matter(escalation)]
    if len(escalation.choices or []) > MOST_CHOICES:
        parts.append(f"Choices: {shortened(escalation.choices, 1_000)}")
    elif escalation.schema and not escalation.choices and escalation.reason != "approval":
        parts.append(f"The value must match: {shortened(escalation.schema, 1_000)}")
    if escalation.expires_at:
        parts.append(f"It expires on {escalation.expires_at:%Y-%m-%d at %H:%M} UTC.")
    parts.append(f"The whole run: {command(tenant, 'show', escalation.run_id)}\nTo answer, run one of:")
    return "\n\n".join(parts), "\n".join(ways_to_resolve(escalation, tenant))


def _closing_words(escalation: Escalation) -> str:
    outcome, answer = (
        [f"{escalation.agent} no longer needs a person: {escalation.status}"],
        escalation.resolution,
    )
    if answer:
        outcome = [f"{escalation.agent}: {answer.by or 'someone'} answered with {answer.action}"]
        given = {"Value": answer.value, "Changed": answer.args, "Note": answer.note}
        outcome += [f"{name}: {shortened(value, 500)}" for name, value in given.items() if value is not None]
    return "\n\n".join(["\n".join(outcome), *_matter(escalation)])


def _matter(escalation: Escalation) -> list[str]:
    parts = [shortened(escalation.summary, 5_000)]
    if escalation.question and escalation.question not in escalation.summary:
        parts.append(f"Question: {shortened(escalation.question, 2_000)}")
    if escalation.call:
        parts.append(f"Call: {escalation.call.tool} {shortened(escalation.call.args, SHOWN_ARGUMENTS)}")
    return parts


def _by_slack(
    notice: Notice, escalation: Escalation, settings: AgentSettings, channel: str, key: str
) -> dict[str, str]:
    from prao.connectors.slack import Slack

    _require(settings.resolved, "slack_token")
    slack, about = Slack(settings.resolved), notice.about
    if about.kind != "ask":
        for posted in (each for each in escalation.notified if each.get("slack") == channel):
            if about.kind == "update":
                slack.update(posted["channel"], posted["ts"], settings.mask(_closing_words(escalation)), key)
            else:
                slack.whisper(posted["channel"], about.user, _NO_APPROVER)
        return {}
    # An earlier attempt may have landed. An app that may not read the channel cannot look for it, and then
    # a notice twice is better than none.
    with suppress(ToolError):
        since = escalation.created_at - _CLOCKS_DIFFER
        if notice.attempt > 1 and (found := slack.find(channel, key, since=since)):
            return found
    text, commands = map(settings.mask, _words(escalation, about.tenant))
    buttons = buttons_for(escalation, about.tenant, about.number)
    return slack.post(channel, text, key, code=commands, buttons=buttons)


def _by_email(
    settings: Mapping[str, Any], address: str, text: str, commands: str, key: str
) -> dict[str, str]:
    """SMTP cannot say whether an earlier attempt landed, so a repeat has the same Message-ID."""
    from prao.connectors.mail import CONNECTION, send_mail

    _require(settings, *CONNECTION)
    title, _, body = f"{text}\n{commands}".partition("\n\n")
    no_reply = {"Auto-Submitted": "auto-generated"}
    return {"message_id": send_mail(settings, address, title, body, key=key, headers=no_reply)}


def _require(settings: Mapping[str, Any], *names: str) -> None:
    if unset := [name for name in names if not settings.get(name)]:
        # Worth another attempt, which may fall to a worker that has it.
        raise RetryLater(f"This worker has no {' or '.join(unset)}. Set it, and restart the worker.")
