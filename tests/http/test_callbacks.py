import pytest
from standardwebhooks import WebhookVerificationError

from prao.runtime.celery.submissions import accept
from tests.support.callback_receiver import Receiver
from tests.support.http_api import REFUNDS

ALLOWED = {"callback_allow": "shop.internal, 127.0.0.0/8"}


def secret(h, tenant=None):
    return h._store.notices.callback_secret(h._store.connection.keys(tenant))


def failures(h, run):
    return [entry.data for entry in h.trace(run.id) if entry.type == "not_called_back"]


def test_a_service_is_told_when_a_person_is_needed_and_at_the_end(harness):
    h = harness(REFUNDS, tenant="acme", **ALLOWED)
    with Receiver() as service:
        run = h.wait(h.submit("shop", data={"cents": 900}, callback_url=service.url).id)
        h.resolve(run.escalation_id, "approve")
        h.advance("1d")
    asked, ended = service.verified(secret(h, "acme"))
    assert (asked["type"], asked["data"]["escalation_id"]) == ("run.escalated", run.escalation_id)
    assert (ended["type"], ended["data"]) == ("run.ended", h.get(run.id).model_dump(mode="json"))
    assert len({headers["webhook-id"] for _, headers, _ in service.calls}) == 2
    with pytest.raises(WebhookVerificationError):
        service.verified(secret(h, "rival"))


def test_a_callback_backs_off_follows_no_redirect_and_keeps_its_id_through_a_crash(harness):
    h = harness(REFUNDS, **ALLOWED)
    h.crash_at("notice.after_send")
    with Receiver(503, 307) as service:
        run = h.wait(h.submit("shop", callback_url=f"{service.url}?key=private").id)
        assert len(service.calls) == 1
        h.advance("1d")
    assert len(service.verified(secret(h))) == 4
    assert len({(path, headers["webhook-id"]) for path, headers, _ in service.calls}) == 1
    assert [entry.type for entry in h.trace(run.id)][-2:] == ["not_called_back", "called_back"]
    assert "private" not in str([h.get(run.id), *h.trace(run.id)])


def test_a_private_address_is_not_contacted_unless_it_is_allowed(harness):
    h = harness(REFUNDS)
    with Receiver() as service:
        runs = [
            h.submit("shop", callback_url=service.url.replace("127.0.0.1", host))
            for host in ("127.0.0.1", "localhost")
        ]
        h.advance("1d")
    assert service.calls == []
    for (failure,) in (failures(h, run) for run in runs):
        assert (failure["given_up"], "PRAO_CALLBACK_ALLOW" in failure["error"]) == (True, True)


def test_a_job_that_joins_a_conversation_is_called_back_too_and_erasing_leaves_nothing(harness):
    h = harness(f"conversation: true{REFUNDS}", **ALLOWED)
    with Receiver(410, 500) as service:
        (run_id,) = {h.submit("shop", subject="ann", callback_url=f"{service.url}/{n}").id for n in (1, 2, 2)}
        h.cancel(run_id)
        h.work()
        assert sorted(failure["given_up"] for failure in failures(h, h.get(run_id))) == [False, True]
        h.erase(subject="ann")
        h.advance("1h")
    assert sorted(path for path, *_ in service.calls) == ["/hook/1", "/hook/2"]
    assert h._store.connection.call("KEYS", f"*{run_id}*") == []


def test_a_celery_job_is_called_back_even_if_it_is_refused(harness):
    h = harness(REFUNDS, **ALLOWED)
    with Receiver() as service:
        for agent in ("shop", "nobody"):
            accept(h._store, f"task-{agent}", (), {"agent": agent, "callback_url": service.url}, None)
            h.work()
    assert [call["data"]["status"] for call in service.verified(secret(h))] == ["succeeded", "failed"]
