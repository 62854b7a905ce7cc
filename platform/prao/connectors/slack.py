"""Slack, through its own SDK. Settings: `slack_token`, and `slack_url` for another address than Slack's."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any
from urllib.error import URLError

from pydantic import Field

from prao import RetryLater, ToolContext, ToolError, tool
from prao.connectors.statuses import raise_if_temporary
from prao.plugins import Button

_URL = "https://slack.com/api/"
_SECTION = 3_000
_LONGEST = 12_000
_LONGEST_PREVIEW = 4_000
"""The most `text` that chat.update takes. Cut in bytes, which is safe however Slack counts."""
_LOOK_BACK = 1_000
"""How many of a channel's latest messages are searched for one of ours."""
_TIMEOUT = 45
"""Longer than the tool's, so that a post that hangs counts as one that could still land."""

_ADVICE = {
    "channel_not_found": "Check the channel's name, and invite the app to it if it is private.",
    "not_in_channel": "Invite the app to the channel with /invite.",
    "is_archived": "Choose a channel that is not archived.",
    "missing_scope": "Give the app the scope {needed}, and install it again.",
    **dict.fromkeys(
        ("invalid_auth", "not_authed", "account_inactive", "token_revoked", "token_expired"),
        "Set slack_token to the app's current bot token (xoxb-…).",
    ),
}
_STATUS_PAGE = "See slack-status.com."
_MAY_HAVE_LANDED = ("fatal_error", "internal_error", "request_timeout")

Channel = Annotated[str, Field(min_length=1, max_length=100)]
Buttons = Sequence[tuple[str, Button]]


class Slack:
    """Each method raises ToolError or RetryLater if nothing happened, and OSError if that is not known."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        from slack_sdk import WebClient

        token = str(settings.get("slack_token") or "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise ToolError("Slack is not connected. Set slack_token to the app's bot token (xoxb-…).")
        # The SDK's own retry would post again after a cut connection.
        self._client = WebClient(token, settings.get("slack_url") or _URL, _TIMEOUT, retry_handlers=[])

    def post(
        self,
        channel: str,
        text: str,
        key: str,
        *,
        code: str = "",
        thread: str | None = None,
        buttons: Buttons = (),
    ) -> dict[str, str]:
        """Returns the channel's id and the message's `ts`, which together identify it."""
        quiet = {"unfurl_links": False, "unfurl_media": False}
        posted = self._call(
            "chat_postMessage",
            channel=channel,
            thread_ts=thread,
            **quiet,
            **_message(text, code, key, buttons),
        )
        return {"channel": posted["channel"], "ts": posted["ts"]}

    def update(self, channel: str, ts: str, text: str, key: str) -> None:
        """Replace all that a message shows, its buttons included."""
        message = _message(text, "", key, ())
        self._call("chat_update", channel=channel, ts=ts, text=message["text"], blocks=message["blocks"])

    def whisper(self, channel: str, user: str, text: str) -> None:
        """Only that user sees it. Unlike a post's, this text is markup."""
        self._call("chat_postEphemeral", channel=channel, user=user, text=text)

    def find(
        self, channel: str, key: str, *, thread: str | None = None, since: datetime | None = None
    ) -> dict[str, str] | None:
        """The message that was posted with this key, if there is one."""
        place = {"channel": self._id_of(channel)}
        oldest = since and f"{since.timestamp():.6f}"
        if thread:
            messages = self._pages("conversations_replies", "messages", **place, ts=thread)
        else:
            messages = self._pages("conversations_history", "messages", **place, oldest=oldest)
        for count, message in enumerate(messages, 1):
            if any(block.get("block_id") == f"prao:{key}:0" for block in message.get("blocks", [])):
                return place | {"ts": message["ts"]}
            if count == _LOOK_BACK:
                raise ToolError(f"It is not among {_LOOK_BACK:,} messages of {channel}, and there are more.")
        return None

    def _id_of(self, channel: str) -> str:
        """Slack takes a name only when posting."""
        if re.fullmatch(r"[CGD][A-Z0-9]{6,}", channel):
            return channel
        # Each kind has a scope of its own, and an app for public channels need not have both.
        for kind in "public_channel", "private_channel":
            for each in self._pages("conversations_list", "channels", types=kind, exclude_archived=True):
                if each["name"] == channel.removeprefix("#").lower():
                    return str(each["id"])
        raise ToolError(f"The app sees no channel {channel}. {_ADVICE['channel_not_found']}")

    def _pages(self, method: str, listed: str, **arguments: Any) -> Iterator[dict[str, Any]]:
        cursor = None
        while True:
            page = self._call(method, limit=200, cursor=cursor, **arguments)
            yield from page[listed]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                return

    def _call(self, method: str, **arguments: Any) -> Any:
        from slack_sdk.errors import SlackApiError

        try:
            return getattr(self._client, method)(**arguments)
        except URLError as error:  # urllib wraps only what goes wrong before the request is out
            raise RetryLater(
                f"Slack could not be reached: {error.reason}. Check the network, and slack_url if it is set."
            ) from error
        except SlackApiError as error:
            response, writing = error.response, method.startswith("chat_")
            status = 429 if _code(response) in ("ratelimited", "rate_limited") else response.status_code
            raise_if_temporary("Slack", status, response.headers, advice=_STATUS_PAGE, writing=writing)
            raise _explained(response, arguments.get("channel", "its channels")) from None


def _code(response: Any) -> str:
    return str(response.data.get("error") if isinstance(response.data, dict) else None)


def _explained(response: Any, channel: str) -> Exception:
    code = _code(response)
    if code in _MAY_HAVE_LANDED or not code.isidentifier():
        return OSError(f"Slack answered {response.status_code} with no result. {_STATUS_PAGE}")
    if code == "service_unavailable":
        return RetryLater(f"Slack is unavailable. {_STATUS_PAGE}")
    needed = response.data.get("needed") if code == "missing_scope" else None
    advice = _ADVICE.get(code, "Slack's reference explains this code.").format(needed=needed)
    return ToolError(f"Slack refused the request for {channel}: {code}. {advice}")


def _message(text: str, code: str, key: str, buttons: Buttons) -> dict[str, Any]:
    """As plain text, in which nothing can become a mention or a disguised link."""
    from semantic_text_splitter import TextSplitter

    shown = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}… (cut short)"
    blocks: list[dict[str, Any]] = [
        {"type": "section", "text": {"type": "plain_text", "text": section, "emoji": False}}
        for section in TextSplitter(_SECTION).chunks(shown)
    ]
    if code:
        listing = {"type": "rich_text_preformatted", "elements": [{"type": "text", "text": code}]}
        blocks.append({"type": "rich_text", "elements": [listing]})
    if buttons:
        blocks.append({"type": "actions", "elements": [_button(*each) for each in enumerate(buttons)]})
    # Beside blocks, `text` is what notifications and screen readers show, and Slack reads it as markup.
    escaped = html.escape(text[:_SECTION], quote=False).encode(errors="replace")
    preview = re.sub(r"&\w*$", "", escaped[:_LONGEST_PREVIEW].decode(errors="ignore"))
    marked = [block | {"block_id": f"prao:{key}:{index}"} for index, block in enumerate(blocks)]
    return {"text": preview, "blocks": marked, "mrkdwn": False}


def _button(index: int, labelled: tuple[str, Button]) -> dict[str, Any]:
    label, button = labelled
    style = {"approve": {"style": "primary"}, "abort": {"style": "danger"}}.get(button.action, {})
    return {
        "type": "button",
        "text": {"type": "plain_text", "text": label, "emoji": False},
        "action_id": f"{Button.PREFIX}{index}",
        "value": button.model_dump_json(exclude_none=True),
        **style,
    }


@tool(effect="irreversible", targets=["channel"], requires=["slack_token"], timeout=30)
def post_to_slack(
    ctx: ToolContext, channel: Channel, text: Annotated[str, Field(pattern=r"\S")], thread: str | None = None
) -> dict[str, str]:
    """Post plain text to a Slack channel (#name or id) that the app is in. Cannot be undone.

    Markup and @mentions are shown as typed, and text beyond 12,000 characters is cut. To reply in a thread,
    give the `ts` of an earlier post as `thread`.
    """
    return Slack(ctx.settings).post(channel, text, ctx.idempotency_key, thread=thread)


@post_to_slack.reconcile
def _find_post(ctx: ToolContext, channel: str, text: str, thread: str | None) -> dict[str, str] | None:
    return Slack(ctx.settings).find(channel, ctx.idempotency_key, thread=thread)
