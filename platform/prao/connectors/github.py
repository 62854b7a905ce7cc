"""GitHub's REST API. Settings: `github_token`, and `github_url` for GitHub Enterprise Server."""

import re
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import quote

from pydantic import Field

from prao import RetryLater, ToolContext, ToolError, tool
from prao.connectors.markdown import plain
from prao.connectors.statuses import raise_if_temporary
from prao.kit import Config, fingerprint, shortened

if TYPE_CHECKING:
    import httpx2

PULL = r"^([\w-]+/\.?[\w-][\w.-]*)#([1-9]\d{0,9})$"
Pull = Annotated[str, Field(pattern=PULL, description="OWNER/REPO#NUMBER")]
Key = Annotated[str, Field(pattern=r"^\w[\w.:]{0,99}$")]

_MARK = re.compile(r"<!-- prao:([\w.:]+) -->\s*\Z")
_LONGEST = 60_000
_SECONDARY_LIMIT = 60
_ADVICE = {
    401: "Set github_token to a current token.",
    403: "Let the token read contents and write pull requests in this repository.",
    404: "Check the name and number, github_url, and that github_token may see the repository.",
}


class LineComment(Config):
    key: Key
    """A comment with this key is made once on a pull request."""
    path: str
    line: Annotated[int, Field(ge=1)]
    side: Literal["LEFT", "RIGHT"] = "RIGHT"
    text: str


class GitHub:
    """Each method raises ToolError or RetryLater if nothing happened, and otherwise another error."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._url = str(settings.get("github_url") or "https://api.github.com").rstrip("/")
        self._token = str(settings.get("github_token") or "").strip()
        if not re.fullmatch(r"[!-~]*", self._token):
            raise ToolError(f"github_token holds a space or an odd character. {_ADVICE[401]}")

    def get(self, path: str, **query: Any) -> Any:
        return _checked(self._send("GET", path, params=query)).json()

    def pages(self, path: str) -> Iterator[dict[str, Any]]:
        page, more = 1, True
        while more:
            reply = _checked(self._send("GET", path, params={"per_page": 100, "page": page}))
            yield from reply.json()
            page, more = page + 1, "next" in reply.links

    def post(self, path: str, body: Mapping[str, Any]) -> Any:
        return _checked(self._send("POST", path, json=body)).json()

    def content(self, repository: str, path: str, commit: str) -> bytes | None:
        """None if the commit has no such file."""
        place = f"repos/{repository}/contents/{quote(path)}"
        reply = self._send("GET", place, accept="application/vnd.github.raw+json", params={"ref": commit})
        return None if reply.status_code == 404 else _checked(reply).content

    def archive(self, repository: str, commit: str) -> bytes:
        """The commit's files, as a compressed tar."""
        return _checked(
            self._send("GET", f"repos/{repository}/tarball/{commit}", follow_redirects=True)
        ).content

    def ours(self, posts: Sequence[dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """By key, those that this account posted. Anyone can copy a mark, so the author counts too."""
        marked = ((_MARK.search(post.get("body") or ""), post) for post in posts)
        return {mark[1]: post for mark, post in marked if mark and self._is_us(post.get("user") or {})}

    def _is_us(self, user: Mapping[str, Any]) -> bool:
        return bool(user.get("login") == self._login if self._login else user.get("type") == "Bot")

    @cached_property
    def _login(self) -> str | None:
        """An app's token may not ask who it is."""
        reply = self._send("GET", "user") if self._token else None
        if reply is None or (reply.status_code == 403 and not _is_limited(reply)):
            return None
        return str(_checked(reply).json()["login"])

    def _send(
        self, method: str, path: str, accept: str = "application/vnd.github+json", **request: Any
    ) -> "httpx2.Response":
        import httpx2

        headers = {"Accept": accept, "X-GitHub-Api-Version": "2022-11-28"}
        headers |= {"Authorization": f"Bearer {self._token}"} if self._token else {}
        try:
            return httpx2.request(
                method, f"{self._url}/{path}", headers=headers, timeout=25, verify=_tls(), **request
            )
        except (httpx2.UnsupportedProtocol, httpx2.InvalidURL):
            raise ToolError(f"github_url is {self._url}. Set it like https://HOST/api/v3.") from None
        except httpx2.TransportError as error:
            if method != "GET" and not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
                raise
            raise RetryLater(f"{self._url} could not be reached: {error}. Check github_url.") from error


@cache
def _tls() -> ssl.SSLContext:
    """Loading the certificates takes longer than most requests."""
    import httpx2

    return httpx2.create_ssl_context()


def _is_limited(reply: "httpx2.Response") -> bool:
    spent = reply.headers.get("X-RateLimit-Remaining") == "0" or "Retry-After" in reply.headers
    return reply.status_code == 429 or (reply.status_code == 403 and (spent or "rate limit" in reply.text))


def _limit_lasts(reply: "httpx2.Response") -> float:
    """Every reply says when the hourly limit resets. That matters only once the limit is used up."""
    reset = reply.headers.get("X-RateLimit-Reset", "")
    if reply.headers.get("X-RateLimit-Remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 1)
    return _SECONDARY_LIMIT


def _checked(reply: "httpx2.Response") -> "httpx2.Response":
    status = 429 if _is_limited(reply) else reply.status_code
    raise_if_temporary(
        "GitHub",
        status,
        reply.headers,
        advice="See githubstatus.com.",
        writing=reply.request.method != "GET",
        wait=_limit_lasts(reply),
    )
    if not reply.is_success:
        advice = _ADVICE.get(status, "Check that the repository has not moved, and the pull request is open.")
        raise ToolError(
            f"GitHub refused {reply.url.path} with {status}: {shortened(reply.text, 300)} {advice}"
        )
    return reply


def pull_path(pull: str, kind: str = "pulls") -> str:
    if not (parts := re.fullmatch(PULL, pull)):
        raise ToolError(f"{pull!r} names no pull request. Write it as OWNER/REPO#NUMBER.")
    return f"repos/{parts[1]}/{kind}/{parts[2]}"


def _body(text: str, key: str) -> str:
    """Markup shows as typed. A joiner after @ keeps a name from notifying anyone."""
    shown = "\n".join(map(plain, text.splitlines())).replace("@", "@\u2060")
    return f"{shortened(shown, _LONGEST)}\n\n<!-- prao:{key} -->"


@tool(effect="irreversible", idempotent=True, targets=["pull"], requires=["github_token"], timeout=120)
def comment_on_pull_request(
    ctx: ToolContext, pull: Pull, text: Annotated[str, Field(pattern=r"\S")], key: Key | None = None
) -> dict[str, Any]:
    """Add plain text to a pull request's conversation. Cannot be undone.

    It is posted once for each `key`, whichever run asks; by default once for each text.
    """
    github, path, key = (
        GitHub(ctx.settings),
        f"{pull_path(pull, 'issues')}/comments",
        key or fingerprint(text),
    )
    earlier = github.ours(list(github.pages(path))).get(key)
    posted = earlier or github.post(path, {"body": _body(text, key)})
    return {"url": posted["html_url"], "posted": not earlier}


@tool(effect="irreversible", idempotent=True, targets=["pull"], requires=["github_token"], timeout=120)
def post_review(
    ctx: ToolContext,
    pull: Pull,
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")],
    summary: Annotated[str, Field(pattern=r"\S")],
    comments: Annotated[Sequence[LineComment], Field(max_length=100)] = (),
    verdict: Literal["COMMENT", "APPROVE", "REQUEST_CHANGES"] = "COMMENT",
) -> dict[str, Any]:
    """Post a review of a pull request, in plain text. Cannot be undone.

    Each comment must be on a line of the diff. Those already made are left out, and a commit gets one
    review with each verdict. To approve or request changes, `commit` must still be the newest.
    """
    github, path, key = GitHub(ctx.settings), pull_path(pull), f"{verdict}.{commit}"
    if earlier := github.ours(list(github.pages(f"{path}/reviews"))).get(key):
        return {"url": earlier["html_url"], "posted": False, "comments": 0}
    if verdict != "COMMENT" and github.get(path)["head"]["sha"] != commit:
        raise ToolError(f"{pull} has commits newer than {commit[:7]}. Review those before giving a verdict.")
    made = github.ours(list(github.pages(f"{path}/comments"))) if comments else {}
    new = [
        {"path": each.path, "line": each.line, "side": each.side, "body": _body(each.text, each.key)}
        for each in comments
        if each.key not in made
    ]
    review = {"commit_id": commit, "event": verdict, "body": _body(summary, key), "comments": new}
    return {"url": github.post(f"{path}/reviews", review)["html_url"], "posted": True, "comments": len(new)}
