"""Slack: `with SlackDouble() as slack`, then `slack.settings` for the agent and `slack.texts("#sales")`."""

from dataclasses import replace

from tests.support.openapi_double import OpenApiDouble, serves

POST = "POST /chat.postMessage"
_PAGE = 2


def _refusal(error):
    return {"ok": False, "error": error}


class SlackDouble(OpenApiDouble):
    document, base = "slack", "/api"
    undocumented = ("POST /conversations.list", "POST /chat.postEphemeral")
    token = "xoxb-not-a-real-token"

    def __init__(self, channels=("general", "random", "sales", "support", "meetings")):
        super().__init__()
        self.channels = {name: f"C{number:08}" for number, name in enumerate(channels, 1)}
        self.messages, self.whispers, self.private = [], [], set()
        self.scopes = {"channels:read", "channels:history", "groups:read", "groups:history"}
        self.settings = {"slack_token": self.token, "slack_url": f"{self.url}/api/"}

    def texts(self, channel=None):
        """What each message shows."""
        return [
            "\n".join(
                block["text"]["text"] if "text" in block else block["elements"][0]["elements"][0]["text"]
                for block in message["blocks"]
                if block["type"] != "actions"
            )
            for message in self.messages
            if channel is None or message["channel"] == self._id(channel)
        ]

    def buttons(self, index=0):
        """A message's, by label."""
        rows = (block["elements"] for block in self.messages[index]["blocks"] if block["type"] == "actions")
        return {button["text"]["text"]: button for row in rows for button in row}

    def faults(self, request):
        """Slack takes a bearer token for `token`, and a POST for any GET. Its SDK uses both."""
        if ".history" in request.operation or ".replies" in request.operation:
            operation = request.operation.replace("POST", "GET")
            request = replace(request, operation=operation, query=request.body, body=None)
        return super().faults(replace(request, headers={"token": request.headers["authorization"]}))

    def turn_away(self, request):
        return request.headers["authorization"] != f"Bearer {self.token}" and _refusal("invalid_auth")

    @serves(POST)
    def post(self, request):
        if not (channel := self._id(request.body["channel"])):
            return _refusal("channel_not_found")
        sections = [block["text"]["text"] for block in request.body["blocks"] if "text" in block]
        if len(request.body["blocks"]) > 50 or not all(0 < len(text) <= 3_000 for text in sections):
            return _refusal("invalid_blocks")
        place = {"channel": channel, "ts": f"1700000000.{len(self.messages):06}"}
        self.messages.append(request.body | place)
        return {"ok": True, **place}

    @serves("POST /chat.update")
    def update(self, request):
        if len(request.body["text"]) > 4_000:
            return _refusal("msg_too_long")
        place = {name: request.body[name] for name in ("channel", "ts")}
        for message in self.messages:
            if place.items() <= message.items():
                message.update(request.body)
                return {"ok": True, **place}
        return _refusal("message_not_found")

    @serves("POST /chat.postEphemeral")
    def whisper(self, request):
        self.whispers.append(request.body)
        return {"ok": True, "message_ts": "1700000001.000000"}

    @serves("POST /conversations.list")
    def list_channels(self, request):
        kinds = request.body["types"].split(",")
        for needed in {
            "groups:read" if kind == "private_channel" else "channels:read" for kind in kinds
        } - self.scopes:
            return _refusal("missing_scope") | {"needed": needed}
        names = [
            n
            for n in self.channels
            if ("private_channel" if n in self.private else "public_channel") in kinds
        ]
        return self._page(request, "channels", [{"name": name, "id": self.channels[name]} for name in names])

    @serves("POST /conversations.history")
    def history(self, request):
        return self._messages(request, None)

    @serves("POST /conversations.replies")
    def replies(self, request):
        return self._messages(request, request.body["ts"])

    def _messages(self, request, thread):
        place = (request.body["channel"], thread)
        if place[0] not in self.channels.values():
            return _refusal("channel_not_found")
        found = [each for each in self.messages if (each["channel"], each.get("thread_ts")) == place]
        return self._page(request, "messages", found[::-1])

    def _page(self, request, name, items):
        end = int(request.body.get("cursor", 0)) + _PAGE
        following = {"next_cursor": str(end) if end < len(items) else ""}
        return {"ok": True, name: items[end - _PAGE : end], "response_metadata": following}

    def _id(self, channel):
        return channel if channel in self.channels.values() else self.channels.get(channel.lstrip("#"))
