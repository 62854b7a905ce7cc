"""Requests to the site, without a browser."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from prao import RetryLater, ToolError
from prao.kit import MIB, ExpressionError, condition_holds, parse_json, schema_mismatch, shortened

from .options import Options
from .outcomes import Bug, Untested
from .sites import Site
from .steps import Request
from .traffic import MOST_HOPS, loop_in

if TYPE_CHECKING:
    import httpx2

_LARGEST_REPLY = 10 * MIB
_SHOWN = 4_000
_NOT_UP = (502, 503, 504)
_DEPLOY_WAIT = 60


@dataclass(frozen=True)
class Reply:
    status: int
    media_type: str
    text: str


class Api:
    """Use it in a `with` statement."""

    def __init__(self, site: Site, options: Options) -> None:
        import httpx2

        self._site, self._options = site, options
        headers = {name: value for name, value in options.headers.items() if value}
        # A proxy from the environment is not the site.
        transport = httpx2.HTTPTransport()
        self._client = httpx2.Client(transport=transport, headers=headers, timeout=options.step_timeout)

    def __enter__(self) -> "Api":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    @property
    def cookies(self) -> "httpx2.Cookies":
        return self._client.cookies

    def require_deployed(self, commit: str | None) -> None:
        """A site that is down, or still on other code, has no bugs to show. Raises RetryLater."""
        base, version = self._site.base, self._options.version_path if commit else None
        try:
            reply = self._send("GET", version or "/", follow=bool(version))
        except (Bug, Untested) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise ToolError(f"{base} has no valid certificate. Give it one, or use http.") from None
            raise RetryLater(f"{base} cannot be reached: {error} Check that it is up") from None
        if reply.status in _NOT_UP:
            raise RetryLater(f"{base} answers {reply.status}. Check that it is up", after=_DEPLOY_WAIT)
        if version and commit and commit[:7] not in reply.text:
            raise RetryLater(f"{base}{version} does not name {commit[:7]}. Deploy it", after=_DEPLOY_WAIT)

    def check(self, step: Request) -> None:
        method, path = step.request.split(" ", 1)
        expects_redirect = 300 <= (step.status or 0) < 400
        reply = self._send(method, path, step.send, follow=not expects_redirect)
        if problem := _fault(step, reply):
            told = f"{step.request}\n\n{reply.status} {reply.media_type}\n{shortened(reply.text, _SHOWN)}\n"
            raise Bug(f"{step.request} {problem}", {"reply.txt": told.encode()})

    def _send(self, method: str, path: str, body: Any = None, *, follow: bool) -> Reply:
        import httpx2

        hops: list[str] = []
        try:
            request = self._client.build_request(method, self._site.url(path), json=body)
            while len(hops) < MOST_HOPS:
                hops.append(self._site.named(str(request.url)))
                response = self._client.send(request, stream=True)
                try:
                    if not (follow and response.next_request):
                        return self._read(response)
                finally:
                    response.close()
                request = response.next_request
                if not self._site.holds(str(request.url)):
                    raise Untested(f"{path} leads to {request.url.host}, which is outside the base URL.")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            why = str(error).rstrip(".") or type(error).__name__
            raise Bug(f"{method} {path} got no whole answer ({why}).") from None
        raise Bug(loop_in(hops))

    def _read(self, response: "httpx2.Response") -> Reply:
        import httpx2

        body, deadline = bytearray(), time.monotonic() + self._options.step_timeout
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > _LARGEST_REPLY:
                raise Untested(f"The reply is over {_LARGEST_REPLY // MIB} MiB, which is the limit.")
            if time.monotonic() > deadline:
                raise httpx2.ReadTimeout("timed out")
        text = body.decode(response.encoding or "utf-8", errors="replace").removeprefix("\ufeff")
        return Reply(response.status_code, response.headers.get("Content-Type", "").partition(";")[0], text)


def _fault(step: Request, reply: Reply) -> str | None:
    if reply.status != step.status and (step.status or reply.status >= 400):
        return f"answered {reply.status}" + (f", not {step.status}." if step.status else ".")
    body: Any = reply.text
    if step.shape or (reply.media_type.endswith("json") and reply.text):
        try:
            body = parse_json(reply.text)
        except ValueError as error:
            return f"did not answer with valid JSON: {error}."
    if departure := schema_mismatch(body, step.shape, "body"):
        return f"breaks its schema at {departure}."
    try:
        met = not step.expect or condition_holds(step.expect, {"body": body, "status": reply.status})
    except ExpressionError as error:
        return f"gave an unexpected reply: {error}."
    return None if met else f"gave a reply for which `{step.expect}` is false."
