"""A scripted model behind an OpenAI-compatible endpoint on loopback.

with ModelServer() as model:
    model.script(call("get_order", order_id="1042"), http_error(429, retry_after=1), say("Done"))
    env = {"PRAO_MODEL": "openai:scripted", "PRAO_MODEL_URL": model.url}
"""

import json
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.wire_streams import events_of


@dataclass(frozen=True)
class Answer:
    """What the model says. Each call is a tool's name and its arguments, as a dict or as raw text."""

    text: str | None = None
    calls: tuple = ()
    cut_off: bool = False
    input_tokens: int = 100
    output_tokens: int = 10
    cached_tokens: int = 0
    thinking: str | None = None
    commentary: str | None = None
    """Only OpenAI's own format has it."""
    ending: str | None = None
    """The finish reason, in the provider's word."""
    midway: object = None
    """In a stream, called once half of the text's words are sent. It may block. False ends the stream."""

    def but(self, **changes):
        """For example `say("Done").but(input_tokens=90_000)`."""
        return replace(self, **changes)


@dataclass(frozen=True)
class Response:
    status: int
    body: object
    """Bytes, or an iterator of them."""
    headers: dict = field(default_factory=dict)


def say(text):
    """Text, or any other value as its JSON."""
    return Answer(text=text if isinstance(text, str) else json.dumps(text))


def call(tool, /, **args):
    return Answer(calls=((tool, args),))


def malformed_call(tool, arguments):
    return Answer(calls=((tool, arguments),))


def calls(*answers):
    """Several calls in one reply: `calls(call("a"), call("b", n=1))`."""
    return Answer(calls=tuple(one for answer in answers for one in answer.calls))


def http_error(status, retry_after=None, message="scripted failure"):
    error = {"error": {"code": status, "type": "scripted", "message": message}}
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Response(status, json.dumps(error).encode(), headers)


def raw(body, status=200, content_type="application/json"):
    """Exactly these bytes, this text, or this value as JSON."""
    if not isinstance(body, bytes):
        body = (body if isinstance(body, str) else json.dumps(body)).encode()
    return Response(status, body, {"Content-Type": content_type})


def stream(events):
    """Exactly these server-sent events. A function among them is called, and ends the stream with False."""

    def written():
        for event in events:
            if callable(event):
                if event() is False:
                    return
            elif isinstance(event, str):
                yield f"data: {event}\n\n".encode()
            else:
                name = f"event: {event['type']}\n" if "type" in event else ""
                yield f"{name}data: {json.dumps(event)}\n\n".encode()

    return Response(200, written(), {"Content-Type": "text/event-stream"})


def prompt_text(request):
    """All that a request's messages say, with the calls among them."""
    lines = []
    for message in request["messages"]:
        content = message.get("content") or []
        lines += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
        lines += ["{name} {arguments}".format(**one["function"]) for one in message.get("tool_calls", [])]
    return "\n".join(lines)


def chat_completion(answer):
    message = {"role": "assistant", "content": answer.text}
    if answer.thinking:
        message["reasoning_content"] = answer.thinking
    for index, (tool, args) in enumerate(answer.calls):
        function = {"name": tool, "arguments": args if isinstance(args, str) else json.dumps(args)}
        tool_call = {"id": f"call_{index}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(tool_call)
    finish_reason = "length" if answer.cut_off else "tool_calls" if answer.calls else "stop"
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": answer.ending or finish_reason}],
        "usage": {
            "prompt_tokens": answer.input_tokens,
            "completion_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
            "prompt_tokens_details": {"cached_tokens": answer.cached_tokens},
        },
    }


class ModelServer:
    """`requests` holds the bodies received, and `paths` and `headers` go with them.

    `wire` writes an Answer in a provider's format, which is streamed, a word at a time, to a request
    that asks for that. Past the end of the script, a request gets a 400.
    `pages` holds, by path, the JSON that a GET receives.
    """

    def __init__(self, wire=chat_completion):
        self.requests, self.paths, self.headers = [], [], []
        self.pages = {}
        self._wire = wire
        self._script = deque()
        self._function = lambda request: http_error(400, message="the model's script has run out")
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.respond, self._server.pages = self._respond, self.pages
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.origin}/v1"

    def script(self, *replies):
        """Queue replies, one a request. A reply may also be a function of the request's body."""
        self._script.extend(replies)
        return self

    def answer_with(self, function):
        """Once the script is used up, reply with `function(request body)`, which may block."""
        self._function = function
        return self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def _respond(self, path, headers, request):
        with self._lock:
            self.paths.append(path)
            self.headers.append(headers)
            self.requests.append(request)
            reply = self._script.popleft() if self._script else self._function
        if callable(reply):
            reply = reply(request)
        if not isinstance(reply, Answer):
            return reply
        if request.get("stream") or "streamGenerateContent" in path:
            return stream(events_of(self._wire(reply), reply.midway))
        return raw(self._wire(reply))


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(self.server.respond(self.path, self.headers, request))

    def do_GET(self):
        page = self.server.pages.get(self.path)
        self._send(http_error(404) if page is None else raw(page))

    def _send(self, response):
        headers, pieces = {"Content-Type": "application/json"}, response.body
        if isinstance(pieces, bytes):
            headers["Content-Length"], pieces = len(pieces), [pieces]
        with suppress(ConnectionError):  # The caller timed out, or was killed.
            self.send_response(response.status)
            for name, value in (headers | response.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for piece in pieces:
                self.wfile.write(piece)

    def log_message(self, *message):
        """Keep the tests' output quiet."""
