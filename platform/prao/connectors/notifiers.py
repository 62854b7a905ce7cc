"""Notices of escalations, in Slack and by email."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import timedelta

from prao import ToolError
from prao.connectors.mail import CONNECTION, send_mail
from prao.connectors.slack import Slack
from prao.plugins import Notice, Notifier

_CLOCKS_DIFFER = timedelta(minutes=10)


class SlackNotifier(Notifier):
    requires = ("slack_token",)

    def send(self, notice: Notice) -> Mapping[str, str]:
        slack = Slack(notice.settings)
        # An earlier attempt may have landed. An app that may not read the channel cannot look for it, and
        # then a notice twice is better than none.
        with suppress(ToolError):
            since = notice.created_at - _CLOCKS_DIFFER
            if notice.attempt > 1 and (found := slack.find(notice.to, notice.key, since=since)):
                return found
        return slack.post(notice.to, notice.text, notice.key, code=notice.commands, buttons=notice.buttons)

    def update(self, notice: Notice, receipt: Mapping[str, str]) -> None:
        Slack(notice.settings).update(receipt["channel"], receipt["ts"], notice.text, notice.key)

    def refuse(self, notice: Notice, receipt: Mapping[str, str], user: str) -> None:
        Slack(notice.settings).whisper(receipt["channel"], user, notice.text)


class EmailNotifier(Notifier):
    requires = CONNECTION

    def send(self, notice: Notice) -> Mapping[str, str]:
        """SMTP cannot say whether an earlier attempt landed, so a repeat has the same Message-ID."""
        title, _, body = f"{notice.text}\n{notice.commands}".partition("\n\n")
        no_reply = {"Auto-Submitted": "auto-generated"}
        sent = send_mail(
            notice.settings,
            notice.to,
            title,
            body,
            key=notice.key,
            headers=no_reply,
            data_folder=notice.data_folder,
        )
        return {"message_id": sent}
