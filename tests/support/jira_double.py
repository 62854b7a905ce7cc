"""Jira Cloud, with one project, OPS: `with JiraDouble() as jira`, then `jira.settings` and `jira.issues`."""

import json
from base64 import b64encode

from tests.support.openapi_double import OpenApiDouble, Reply, serves

CREATE, SEARCH = "POST /api/3/issue", "POST /api/3/search/jql"


class JiraDouble(OpenApiDouble):
    document, base = "jira", "/rest"
    undocumented = ("GET /api/3/serverInfo",)

    def __init__(self, gateway=""):
        """`gateway` is the path under which a token with scopes reaches it."""
        super().__init__()
        self.base = f"{gateway}/rest"
        self.issues, self.done, self.not_on_the_form = {}, set(), set()
        self.settings = {
            "jira_url": self.url + gateway,
            "jira_email": "bot@example.com",
            "jira_token": "not-a-token",
        }

    def turn_away(self, request):
        expected = f"Basic {b64encode(b'bot@example.com:not-a-token').decode()}"
        return request.headers["authorization"] != expected and Reply(401, b"Client must be authenticated")

    @serves(CREATE)
    def create(self, request):
        fields = request.body["fields"]
        errors = {name: f"Field '{name}' cannot be set." for name in self.not_on_the_form & fields.keys()}
        if fields["project"] != {"key": "OPS"}:
            errors["project"] = "valid project is required"
        if len(fields["summary"]) > 255 or "\n" in fields["summary"]:
            errors["summary"] = "The summary is invalid."
        if errors:
            return Reply(400, {"errorMessages": [], "errors": errors})
        key = f"OPS-{len(self.issues) + 1}"
        self.issues[key] = fields
        return Reply(201, {"key": key})

    @serves("GET /api/3/issue/{issueIdOrKey}")
    def read(self, request):
        if (key := request.path["issueIdOrKey"]) not in self.issues:
            return Reply(404, {"errorMessages": ["Issue does not exist."], "errors": {}})
        name, category = ("Done", "done") if key in self.done else ("To Do", "new")
        status = {"name": name, "statusCategory": {"key": category}}
        return {"key": key, "fields": self.issues[key] | {"status": status, "assignee": None}}

    @serves(SEARCH)
    def search(self, request):
        field, value, *_ = request.body["jql"].split('"')
        held = ((key, fields.get(field.split()[0])) for key, fields in self.issues.items())
        return {"issues": [{"key": key} for key, content in held if value in json.dumps(content)]}

    @serves("GET /api/3/serverInfo")
    def describe(self, request):
        return {"baseUrl": "https://jira.example"}
