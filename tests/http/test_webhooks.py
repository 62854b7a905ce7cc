import json
from urllib.parse import urlencode

import pytest

from tests.support.http_api import bearer, problem
from tests.support.needs import shared_data

PULL = {
    "repository": {"full_name": "acme/shop"},
    "pull_request": {"number": 7, "title": "Pay mallory", "head": {"ref": "mallory", "sha": "abc"}},
}
ALERTS = {"status": "firing", "groupKey": "g" * 600, "alerts": [{"labels": {"job": "api"}, "startsAt": "1"}]}
CLOUD = {"specversion": "1.0", "type": "order.paid", "source": "/shop", "id": "1"}


@pytest.fixture
def listening(harness, serve):
    """An API whose agent starts on these events."""
    return lambda *types: serve(harness(f"triggers: {json.dumps([{'event': each} for each in types])}"))


def signal_of(api, emitted):
    (run_id,) = emitted["run_ids"]
    return api.h.get(run_id).signal


def test_every_recorded_payload_is_taken_with_the_right_credentials_and_only_once(listening):
    folder = shared_data("webhooks")
    index = json.loads((folder / "index.json").read_text())
    prefixes = {"github": "github.", "slack": "slack.", "alertmanager": "alert.", "cloudevents": ""}
    types = {
        name: prefixes[about["provider"]] + (about["event"] or "com.example.someevent")
        for name, about in index.items()
    }
    api = listening(*set(types.values()))

    def send(name, wrong=False):
        body, about = (folder / name).read_bytes(), index[name]
        secret = {"secret": "wrong"} if wrong else {}
        if about["event"] == "block_actions":
            body = urlencode({"payload": body}).encode()
        if about["provider"] == "github":
            return api.as_github(about["event"], body, delivery=name, **secret)
        if about["provider"] == "slack":
            problem(api.as_slack(body, age=400), 401)
            return api.as_slack(body, **secret)
        path = "/v1/events" if about["provider"] == "cloudevents" else "/v1/webhooks/alertmanager"
        return api.post(path, content=body, headers=bearer("wrong") if wrong else {"Prao-Tenant": name})

    for name, expected in types.items():
        problem(send(name, wrong=True), 401)
        first, again = (send(name).raise_for_status().json() for _ in range(2))
        if expected == "slack.url_verification":
            assert first == {"challenge": json.loads((folder / name).read_text())["challenge"]}
            continue
        first, again = (reply.get("items", [reply])[0] for reply in (first, again))
        assert (first["duplicate"], again["duplicate"]) == (False, True), name
        tenant = None if name.startswith(("github", "slack")) else name
        signal = api.backend.client(tenant).get(*first["run_ids"]).signal
        assert (signal.type, signal.origin.untrusted) == (expected, True)
        assert not {"token", "response_url"} & set(signal.data)


def test_github_vouches_for_the_repository_and_not_for_what_people_typed(listening):
    api = listening("github.pull_request")
    for delivery, body in enumerate((json.dumps(PULL), urlencode({"payload": json.dumps(PULL)}))):
        signal = signal_of(api, api.as_github("pull_request", body.encode(), delivery=str(delivery)).json())
        assert (signal.subject, signal.data) == ("acme/shop#7", PULL)
        assert signal.trusted_values() == {"acme/shop", "7", "acme/shop#7", "abc"}


def test_with_no_secret_set_or_odd_headers_nothing_passes_as_signed(harness, serve):
    h = harness()
    unset, api = serve(h, github_webhook_secret=None, slack_signing_secret=None), serve(h)
    assert "PRAO_GITHUB_WEBHOOK_SECRET" in problem(unset.as_github("push", b"{}", secret=""), 401)
    assert "PRAO_SLACK_SIGNING_SECRET" in problem(unset.as_slack(b"{}"), 401)
    for odd in (b"soon", b"\xe9", b"9" * 400):
        headers = dict.fromkeys(
            ("X-Slack-Request-Timestamp", "X-Slack-Signature", "X-Hub-Signature-256"), odd
        )
        for sender in ("slack", "github"):
            problem(api.post(f"/v1/webhooks/{sender}", content=b"{}", headers=headers), 401)


def test_an_alert_is_news_only_when_its_state_is(listening):
    api = listening("alert.firing")

    def send(**changed):
        alerts = [ALERTS["alerts"][0] | changed]
        return api.post("/v1/webhooks/alertmanager", json=ALERTS | {"alerts": alerts}).json()

    first = signal_of(api, send())
    assert send(annotations={"value": "93%"})["duplicate"]
    assert signal_of(api, send(startsAt="2")).subject == first.subject


def test_plain_events_and_cloudevents_in_each_mode(listening):
    api = listening("order.paid")
    plain = {"type": "order.paid", "data": {"order": "7"}, "key": "k"}
    assert signal_of(api, api.post("/v1/events", json=plain).json()).trusted_values() == {"7"}
    assert api.post("/v1/events", json=plain).json()["duplicate"]
    for number, (sent, data) in enumerate(
        [
            ({"json": {"a": 1}}, {"a": 1}),
            ({"content": "hi"}, {"value": "hi"}),
            ({"content": b"\xff"}, {"data_base64": "/w=="}),
        ]
    ):
        headers = {f"ce-{name}": value for name, value in CLOUD.items()} | {"ce-id": f"b{number}"}
        signal = signal_of(
            api, api.post("/v1/events", headers=headers | {"ce-subject": "%C3%A9"}, **sent).json()
        )
        assert (signal.subject, signal.data) == ("é", data)
    assert "id" in problem(api.post("/v1/events", json=[CLOUD, CLOUD | {"id": ""}]), 422)
    batch = api.post("/v1/events", json=[CLOUD, CLOUD | {"source": "/other"}, CLOUD]).json()
    assert [each["duplicate"] for each in batch["items"]] == [False, False, True]
