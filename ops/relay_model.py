"""Play the model yourself, from the requests alone, through an OpenAI-compatible server on loopback.

    python ops/relay_model.py serve &
    PRAO_MODEL=openai:ann PRAO_MODEL_URL=http://127.0.0.1:8777/v1 prao run support "Where is order 1042?" &
    python ops/relay_model.py show
    python ops/relay_model.py reply ann '[{"get_order": {"order_id": "1042"}}]'  bob 'It has shipped.'

The model's name, here `ann`, names the conversation, so several can be played at once. A reply that starts
with `[` is a JSON list of calls, and any other is text. `reply` prints what is new in the next requests.
"""

import argparse
import json
import select
import sys
import threading
import time
from base64 import b64decode
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from tempfile import NamedTemporaryFile
from typing import Any

import httpx2

Json = dict[str, Any]
Said = str | list[Json]
"""A model's reply: text, or calls as [{TOOL: ARGUMENTS}]."""
Route = Callable[[Json, Callable[[], bool]], Any]
"""Answers a request's body. Its second argument tells whether the caller has hung up."""

CHAT = "/v1/chat/completions"


def tokens(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False)) // 4


def completion(request: Json, said: Said) -> tuple[str, str]:
    """The content type and the body of a reply, streamed if the request asks for that."""
    message: Json = {"role": "assistant", "content": said if isinstance(said, str) else None}
    if isinstance(said, list):
        functions = [{"name": name, "arguments": json.dumps(call[name])} for call in said for name in call]
        message["tool_calls"] = [
            {"index": index, "id": f"call_{index}", "type": "function", "function": function}
            for index, function in enumerate(functions)
        ]
    read, written = tokens([request["messages"], request.get("tools")]), tokens(said)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    body = {"id": "relay", "created": int(time.time()), "model": request["model"], "usage": usage}
    choice = {"index": 0, "finish_reason": "stop" if isinstance(said, str) else "tool_calls"}
    if request.get("stream"):
        body |= {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
        return "text/event-stream", f"data: {json.dumps(body)}\n\ndata: [DONE]\n\n"
    body |= {"object": "chat.completion", "choices": [choice | {"message": message}]}
    return "application/json", json.dumps(body)


@contextmanager
def serving(routes: dict[str, Route], port: int = 0) -> Iterator[str]:
    """Yields the URL for PRAO_MODEL_URL. The route `CHAT` returns a model's reply, and any other text."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            if self.path not in routes:
                self.send_error(404)
                return
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            with suppress(ConnectionError):
                try:
                    answer = routes[self.path](body, self.hung_up)
                except ValueError as error:
                    self.send(400, "text/plain", str(error))
                else:
                    self.send(200, *completion(body, answer) if self.path == CHAT else ("text/plain", answer))

        def hung_up(self) -> bool:
            return bool(select.select([self.connection], [], [], 0)[0])

        def send(self, status: int, content_type: str, text: str) -> None:
            self.send_response(status)
            self.send_header("Content-Type", f"{content_type}; charset=utf-8")
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_: Any) -> None:
            """The player reads only the requests."""

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


@dataclass
class Conversation:
    waiting: Json | None = None
    said: Said | None = None
    answered: list[Json] = field(default_factory=list)
    """The parts of the last request that got a reply."""
    one_at_a_time: threading.Lock = field(default_factory=threading.Lock)


class Relay:
    def __init__(self) -> None:
        self._conversations: defaultdict[str, Conversation] = defaultdict(Conversation)
        self._changed = threading.Condition()
        self._first_shown_in: dict[str, str] = {}
        self.routes: dict[str, Route] = {CHAT: self._ask, "/show": self._show, "/reply": self._reply}

    def _ask(self, request: Json, hung_up: Callable[[], bool]) -> Said:
        with self._changed:
            conversation = self._conversations[request["model"]]
        with conversation.one_at_a_time, self._changed:
            conversation.waiting, conversation.said = request, None
            self._changed.notify_all()
            while conversation.said is None:
                if hung_up():
                    conversation.waiting = None
                    raise ConnectionError
                self._changed.wait(1)
            return conversation.said

    def _reply(self, body: Json, hung_up: Callable[[], bool]) -> str:
        replies = {name: _parsed(text) for name, text in body["replies"].items()}
        with self._changed:
            waiting = self._waiting()
            for name in replies.keys() - set(waiting):
                raise ValueError(f'No reply was sent, since "{name}" is not waiting. These are: {waiting}.')
            for name, said in replies.items():
                conversation = self._conversations[name]
                conversation.answered = _parts(conversation.waiting)
                conversation.waiting, conversation.said = None, said
            self._changed.notify_all()
        return self._show(body | {"names": list(replies)}, hung_up)

    def _show(self, body: Json, _: Callable[[], bool]) -> str:
        names = body["names"]
        with self._changed:
            self._changed.wait_for(lambda: self._waiting() and {*names} <= {*self._waiting()}, body["wait"])
            shown = [self._news(name, whole=body["whole"]) for name in names or self._waiting()]
            return "\n\n".join([*shown, f"Waiting for a reply: {', '.join(self._waiting()) or 'none'}"])

    def _waiting(self) -> list[str]:
        return [name for name, conversation in self._conversations.items() if conversation.waiting]

    def _news(self, name: str, *, whole: bool) -> str:
        conversation = self._conversations[name]
        if not conversation.waiting:
            return f"===== {name}: no request. It has ended, needs a person, or is still at work."
        parts, before = _parts(conversation.waiting), [] if whole else conversation.answered
        pairs = enumerate(zip(parts, before, strict=False))
        kept = next((place for place, (new, old) in pairs if new != old), min(len(parts), len(before)))
        lines = [f"===== {name}: {kept} parts as before, {len(before) - kept} dropped, and then"]
        for part in parts[kept:]:
            text = _readable(part)
            first = self._first_shown_in.setdefault(text, name)
            repeated = not whole and first != name and part["role"] in ("system", "developer", "tools")
            lines.append(f"--- {part['role']}: as in {first}" if repeated else text)
        return "\n".join(lines)


def _parsed(text: str) -> Said:
    if not text.lstrip().startswith("["):
        return text
    with suppress(ValueError):
        calls = json.loads(text)
        if calls and all(isinstance(call, dict) and len(call) == 1 for call in calls):
            return calls
    raise ValueError(f'No reply was sent. Write calls as [{{"TOOL": {{"ARGUMENT": 1}}}}], and not as {text}')


def _parts(request: Json) -> list[Json]:
    tools = [tool["function"] for tool in request.get("tools") or []]
    listed = [f"{t['name']}: {t.get('description')}\n    {json.dumps(t.get('parameters'))}" for t in tools]
    parts = [{"role": "tools", "content": "\n".join(listed)}] if tools else []
    parts += request["messages"]
    if form := request.get("response_format"):
        parts.append({"role": "format of the reply", "content": json.dumps(form)})
    return parts


def _readable(part: Json) -> str:
    content = part.get("content") or []
    pieces = [{"text": content}] if isinstance(content, str) else content
    lines = [f"--- {part['role']} {part.get('tool_call_id', '')}".rstrip()]
    lines += [piece["text"] if "text" in piece else _saved(piece) for piece in pieces]
    for call in part.get("tool_calls") or []:
        lines.append(f"{call['id']}: {call['function']['name']} {call['function']['arguments']}")
    return "\n".join(lines)


def _saved(piece: Json) -> str:
    """A picture goes into a file, for the player to open."""
    kind, _, data = piece.get("image_url", {}).get("url", "").partition(";base64,")
    if not data:
        return f"[{piece['type']}, not shown]"
    with NamedTemporaryFile(prefix="relay-", suffix=f".{kind.rpartition('/')[2]}", delete=False) as file:
        file.write(b64decode(data))
    return f"[a picture, saved as {file.name}]"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["serve", "show", "reply"])
    parser.add_argument("words", nargs="*", help="for show, names; for reply, each name and then its reply")
    parser.add_argument("--port", type=int, default=8777)
    parser.add_argument("--wait", type=float, default=15, help="seconds to wait for the next requests")
    parser.add_argument("--whole", action="store_true", help="print each request whole")
    options = parser.parse_intermixed_args()
    if options.command == "serve":
        with serving(Relay().routes, options.port) as url, suppress(KeyboardInterrupt):
            print(f"PRAO_MODEL_URL={url}", flush=True)
            threading.Event().wait()
        return 0
    words = options.words
    body = {"names": words, "wait": options.wait, "whole": options.whole}
    if options.command == "reply":
        if not words or len(words) % 2:
            parser.error("give each conversation's name, and then its reply as one argument")
        body["replies"] = dict(zip(words[::2], words[1::2], strict=True))
    url = f"http://127.0.0.1:{options.port}/{options.command}"
    try:
        response = httpx2.post(url, json=body, timeout=options.wait + 30, trust_env=False)
    except httpx2.ConnectError:
        parser.error(f"no relay listens on port {options.port}. Start one with `serve`")
    print(response.text)
    return int(response.is_error)


if __name__ == "__main__":
    sys.exit(main())
