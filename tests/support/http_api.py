"""The API on a real socket, in front of a Harness, which takes the steps and holds the memory."""

import hmac
import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
from slack_sdk.signature import SignatureVerifier

from prao.runtime.embedded import ports
from prao.surfaces.http.app import create_app
from prao.surfaces.http.server import serving

ADMIN = "the-admin-token"
SECRETS = {"github_webhook_secret": "github's secret", "slack_signing_secret": "slack's secret"}

REFUNDS = """
tools: [{name: refund, needs_approval: args.cents > 100}]
playbook:
  on_divergence: fail
  steps:
    - id: paid
      tool: refund
      args: {order_id: "7", cents: "${has(signal.data.cents) ? signal.data.cents : 1}"}
  output: ${steps.paid.ok}
"""


class Api(httpx2.Client):
    """Calls as the admin, unless it is given other headers."""

    def __init__(self, url, app, harness):
        super().__init__(base_url=url, headers=bearer(ADMIN), trust_env=False, timeout=60)
        self.app, self.h, self.backend = app, harness, app.state.backend

    def token(self, role, tenant=None, name=None):
        return bearer(self.backend.root.tokens.create(name or f"{role} of {tenant}", role, tenant))

    def submit(self, **job):
        reply = self.post("/v1/runs", json={"agent": "shop"} | job)
        assert reply.status_code == 202, reply.text
        return reply.json()

    def as_slack(self, body, *, secret=SECRETS["slack_signing_secret"], age=0):
        at = str(int(time.time() - age))
        signature = SignatureVerifier(secret).generate_signature(timestamp=at, body=body)
        headers = {"X-Slack-Request-Timestamp": at, "X-Slack-Signature": signature, "Authorization": ""}
        return self.post("/v1/webhooks/slack", content=body, headers=headers)

    def as_github(self, event, body, *, secret=SECRETS["github_webhook_secret"], delivery="1"):
        signature = f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"
        headers = {"X-GitHub-Event": event, "X-GitHub-Delivery": delivery, "X-Hub-Signature-256": signature}
        return self.post("/v1/webhooks/github", content=body, headers=headers | {"Authorization": ""})


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@contextmanager
def api_for(harness, **settings):
    app = create_app(harness._settings.model_copy(update={"api_token": ADMIN} | SECRETS | settings))
    no_broker = SimpleNamespace(publish=harness._publish, connect=harness._way_to_memory, close=lambda: None)
    app.state.backend.root._broker = no_broker
    with ports.listen(0, "") as listener, serving(app, listener) as url, Api(url, app, harness) as api:
        yield api


def problem(reply, status):
    """The detail of a problem document, which the reply must be."""
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), (
        reply.text
    )
    assert reply.json()["status"] == status
    return reply.json()["detail"]
