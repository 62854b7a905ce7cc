"""Jira Cloud, through version 3 of its REST API. Settings: `jira_url`, `jira_email` and `jira_token`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from prao import RetryLater, ToolContext, ToolError, tool
from prao.connectors.statuses import raise_if_temporary
from prao.kit import fingerprint, shortened

if TYPE_CHECKING:
    import httpx2

_SETTINGS = ("jira_url", "jira_email", "jira_token")
_LONGEST_SUMMARY = 255
_ADVICE = {
    401: (
        "Check jira_email, and that jira_token is a current API token of that account. A token with scopes "
        "needs read:jira-work and write:jira-work, and jira_url set to https://api.atlassian.com/ex/jira/CLOUD_ID."
    ),
    403: "Give the account of jira_email permission in this project.",
    404: "Check the key, jira_url, and that the account of jira_email may see the project.",
}

Project = Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]*$")]
IssueKey = Annotated[str, Field(pattern=r"^[A-Z][A-Z0-9_]*-\d+$")]


@tool(effect="irreversible", targets=["project"], requires=_SETTINGS, timeout=30)
def create_jira_issue(
    ctx: ToolContext,
    project: Project,
    summary: Annotated[str, Field(pattern=r"\S")],
    description: Annotated[str, Field(max_length=20_000)] = "",
    issue_type: str = "Task",
    due: date | None = None,
) -> dict[str, str]:
    """File an issue in the Jira project with this key, such as OPS. Cannot be undone. The text is plain."""
    site = _site(ctx.settings)  # before the write, after which nothing may fail
    fields: dict[str, Any] = {
        "project": {"key": project},
        "issuetype": {"name": issue_type},
        "summary": " ".join(summary.split())[:_LONGEST_SUMMARY],
        "labels": [f"prao-{_mark(ctx)}"],
    }
    # Jira refuses a field that is not on the project's create screen. The description then says the same.
    in_words = {"labels": f"Filed by prao, reference {_mark(ctx)}"}
    if due:
        fields["duedate"], in_words["duedate"] = due.isoformat(), f"Due {due.isoformat()}."
    while True:
        fields["description"] = _document(description)
        reply = _send(ctx.settings, "POST", "issue", json={"fields": fields})
        refused = sorted(in_words.keys() & _complaints(reply)) if reply.status_code == 400 else []
        if not refused:
            return _named(site, _result(reply)["key"])
        for name in refused:
            del fields[name]
            description += f"\n{in_words.pop(name)}"


@create_jira_issue.reconcile
def _find_created(ctx: ToolContext, **_: Any) -> dict[str, str]:
    mark = _mark(ctx)
    for query in f'labels = "prao-{mark}"', f'description ~ "{mark}" ORDER BY created ASC':
        search = {"jql": query, "fields": ["key"], "maxResults": 1}
        reply = _send(ctx.settings, "POST", "search/jql", json=search)
        if reply.status_code == 400 and query.startswith("labels"):
            continue  # a field that is hidden everywhere cannot be searched
        for issue in _result(reply)["issues"]:
            return _named(_site(ctx.settings), issue["key"])
    # Jira's search lags behind its writes, so finding nothing never shows that nothing was filed.
    raise RetryLater(
        f"Jira's search shows no issue with the label prao-{mark}, or {mark} in its text.", after=15
    )


@tool(effect="read", timeout=30)
def get_jira_issue(ctx: ToolContext, key: IssueKey) -> dict[str, Any]:
    """Look up a Jira issue, such as OPS-12: summary, status, assignee, due date and whether it is done."""
    wanted = {"fields": "summary,status,assignee,duedate"}
    fields = _result(_send(ctx.settings, "GET", f"issue/{key}", params=wanted))["fields"]
    return _named(_site(ctx.settings), key) | {
        "summary": fields["summary"],
        "status": fields["status"]["name"],
        "done": fields["status"]["statusCategory"]["key"] == "done",
        "assignee": (fields.get("assignee") or {}).get("displayName"),
        "due": fields.get("duedate"),
    }


def _mark(ctx: ToolContext) -> str:
    return fingerprint(ctx.idempotency_key)


def _named(site: str, key: str) -> dict[str, str]:
    return {"key": key, "url": f"{site}/browse/{key}"}


def _base(settings: Mapping[str, Any]) -> str:
    """People paste the address of a board or an issue."""
    return re.sub(r"(?<=\.atlassian\.net)/.*", "", str(settings.get("jira_url")).strip()).rstrip("/")


def _site(settings: Mapping[str, Any]) -> str:
    """Where people see issues. A token with scopes goes through a gateway, which has no pages."""
    if "/ex/jira/" in _base(settings):
        with suppress(ToolError):  # a poor link is no reason to file nothing
            return str(_result(_send(settings, "GET", "serverInfo"))["baseUrl"]).rstrip("/")
    return _base(settings)


def _document(text: str) -> dict[str, Any]:
    """In the Atlassian Document Format, whose text nodes hold no markup."""
    lines = [line for line in text.splitlines() if line.strip()]
    paragraphs = [{"type": "paragraph", "content": [{"type": "text", "text": line}]} for line in lines]
    return {"type": "doc", "version": 1, "content": paragraphs}


def _send(settings: Mapping[str, Any], method: str, path: str, **request: Any) -> "httpx2.Response":
    import httpx2

    if unset := [name for name in _SETTINGS if not settings.get(name)]:
        raise ToolError(f"Jira is not connected. Set {' and '.join(unset)}.")
    site, login = _base(settings), (settings["jira_email"].strip(), settings["jira_token"].strip())
    try:
        return httpx2.request(method, f"{site}/rest/api/3/{path}", auth=login, timeout=25, **request)
    except (httpx2.UnsupportedProtocol, httpx2.InvalidURL):
        raise ToolError(
            f"jira_url is {site}. Set it to an address like https://acme.atlassian.net."
        ) from None
    except httpx2.TransportError as error:
        if path == "issue" and not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
            raise  # the issue may have been filed
        raise RetryLater(f"Jira at {site} could not be reached: {error}. Check jira_url.") from error


def _result(reply: "httpx2.Response") -> Any:
    status = reply.status_code
    writing = reply.request.method == "POST" and reply.url.path.endswith("/issue")
    raise_if_temporary("Jira", status, reply.headers, advice="See status.atlassian.com.", writing=writing)
    # After a failed login Jira may serve the request as an anonymous one, to which nothing is visible.
    if reply.headers.get("X-Seraph-LoginReason", "").startswith("AUTHENTICAT") and not (
        writing and reply.is_success
    ):
        raise ToolError(f"Jira refused the login. {_ADVICE[401]}")
    if not reply.is_success:
        said = shortened(" ".join(f"{name}: {why}" for name, why in _complaints(reply).items()), 500)
        advice = _ADVICE.get(
            status, "Check jira_url, the project's key, its issue types and required fields."
        )
        raise ToolError(f"Jira refused the request with {status}. {said} {advice}".replace("  ", " "))
    return reply.json()


def _complaints(reply: "httpx2.Response") -> dict[str, str]:
    """By field."""
    try:
        said = reply.json()
    except ValueError:
        return {}
    general = " ".join(said.get("errorMessages", []))
    return ({"Jira says": general} if general else {}) | dict(said.get("errors", {}))
