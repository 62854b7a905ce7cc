"""A paid service on loopback, which refuses each request that does not fit the vendor's OpenAPI document.

class GitHubDouble(OpenApiDouble):
    document = "github"

    @serves("GET /repos/{owner}/{repo}/pulls/{pull_number}")
    def pull(self, request):
        return {"number": int(request.path["pull_number"])}    # or Reply(404, {...})

Leaving the `with` block fails the test if a request was refused. Where the documents are not beside the
checkout, requests are served unchecked.
"""

import json
import re
import threading
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema import Draft4Validator

from tests.support.needs import DATA


@dataclass(frozen=True)
class Request:
    operation: str
    path: dict
    query: dict
    headers: dict
    """With names in lower case."""
    body: object


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: object = None
    """Bytes, or a value to send as JSON."""
    headers: dict = field(default_factory=dict)


HANG_UP = Reply(0)


def serves(operation):
    """`operation` is a method and a path, as the document spells them."""

    def mark(method):
        method.operation = operation
        return method

    return mark


class OpenApiDouble:
    document = ""
    base = ""
    """What stands before the document's paths."""
    undocumented = ()
    """Operations of the real service that the document leaves out."""

    def __init__(self):
        self.requests, self.refused = [], []
        self._mishaps, self._lock = defaultdict(deque), threading.Lock()
        marked = (getattr(self, name) for name in dir(type(self)))
        self._served = {each.operation: each for each in marked if hasattr(each, "operation")}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.double = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self.refused, "\n".join(self.refused)

    def fail(self, operation, *replies, landed=False):
        """Answer its next requests with these. With `landed`, each is carried out first."""
        self._mishaps[operation] += [(reply, landed) for reply in replies]

    def asked(self, operation):
        return [request for request in self.requests if request.operation == operation]

    def turn_away(self, request):
        """For a subclass: the Reply to wrong credentials, or None."""

    def answer(self, method, target, headers, content):
        with self._lock:
            request = self._read(method, urlsplit(target), headers, content)
            faults = list(self.faults(request)) if request else ["it is not served"]
            if faults:
                self.refused.append(f"{method} {target}: {'; '.join(faults)}")
                return Reply(400, {"message": self.refused[-1]})
            self.requests.append(request)
            mishaps = self._mishaps[request.operation]
            mishap, landed = mishaps.popleft() if mishaps else (None, True)
            result = landed and (self.turn_away(request) or self._served[request.operation](request))
            return mishap or (result if isinstance(result, Reply) else Reply(200, result))

    def _read(self, method, url, headers, content):
        form = "x-www-form-urlencoded" in headers.get("content-type", "")
        body = dict(parse_qsl(content.decode())) if form else json.loads(content or "null")
        for operation in self._served:
            pattern = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", operation.replace(" ", f" {self.base}"))
            if found := re.fullmatch(pattern, f"{method} {url.path}"):
                path = {name: unquote(value) for name, value in found.groupdict().items()}
                return Request(operation, path, dict(parse_qsl(url.query)), headers, body)
        return None

    def faults(self, request):
        document = _document(self.document)
        if document is None or request.operation in self.undocumented:
            return
        method, path = request.operation.split()
        if not (operation := document["paths"].get(path, {}).get(method.lower())):
            yield "the document has no such operation"
            return
        parameters = [_followed(document, each) for each in operation.get("parameters", [])]
        sent = {"path": request.path, "query": request.query, "header": request.headers}
        sent["formData"] = request.body or {} if "swagger" in document else {}
        for place, given in sent.items():
            declared = {each["name"]: each for each in parameters if each["in"] == place}
            for name, parameter in declared.items():
                schema = _followed(document, parameter.get("schema") or {"type": parameter["type"]})
                if name in given:
                    yield from _mismatches(document, schema, _typed(given[name], schema), name)
                elif parameter.get("required"):
                    yield f"{name} is required"
            if place != "header":
                yield from (f"{name} is no parameter" for name in given.keys() - declared.keys())
        body = _followed(document, operation.get("requestBody", {}))
        if body and (request.body is not None or body.get("required")):
            yield from _mismatches(
                document, body["content"]["application/json"]["schema"], request.body, "body"
            )


@cache
def _document(name):
    def with_nulls(node):
        """OpenAPI 3.0 has its own way to say that a value may be null."""
        return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node

    path = DATA / "openapi" / f"{name}.json"
    return json.loads(path.read_bytes(), object_hook=with_nulls) if path.exists() else None


def _followed(document, node):
    if "$ref" not in node:
        return node
    target = document
    for part in node["$ref"].split("/")[1:]:
        target = target[part]
    return _followed(document, target)


def _typed(value, schema):
    """In a URL or a form everything is text. In Slack's JSON, what the document calls text may be a list."""
    kind = schema.get("type", "string")
    if not isinstance(value, str):
        return json.dumps(value) if kind == "string" and isinstance(value, list) else value
    if kind == "array":
        return [_typed(each, schema["items"]) for each in value.split(",")]
    with suppress(ValueError):
        return value if kind == "string" else json.loads(value)
    return value


def _mismatches(document, schema, value, name):
    rooted = {"allOf": [schema]} | {part: document.get(part, {}) for part in ("components", "definitions")}
    for error in Draft4Validator(rooted).iter_errors(value):
        yield f"{'.'.join(map(str, [name, *error.absolute_path]))}: {error.message[:200]}"


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.double.answer(self.command, self.path, headers, content)
        if reply is HANG_UP:
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in ({"Content-Type": "application/json"} | reply.headers).items():
            self.send_header(name, str(value))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass
