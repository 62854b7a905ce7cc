"""The commands, a worker and the broker, all real."""
# ruff: noqa: F811

import re

import httpx2

from tests.support.agents import write_agent
from tests.support.callback_receiver import Receiver
from tests.support.command_line import prao  # noqa: F401
from tests.support.http_api import REFUNDS, bearer
from tests.support.waiting import until


def test_a_service_gets_a_token_submits_and_is_called_back(prao, fleet):
    write_agent(fleet.agents, "shop", REFUNDS)
    prao.env |= fleet.env
    server = prao.start("serve", "--port", 0)
    fleet.start(PRAO_CALLBACK_ALLOW="127.0.0.1")
    token = prao.json("token", "create", "billing", "--role", "submit", "--tenant", "acme")["token"]
    assert prao("token").out().strip() == prao.json("token")["token"] != token
    secret = prao.json("token", "callback-secret", "--tenant", "acme")["secret"]
    (url,) = until(lambda: re.findall(r"ready: (http://127.0.0.1:\d+)", server.out()), timeout=90)
    with (
        httpx2.Client(base_url=url, headers=bearer(token), trust_env=False, timeout=90) as api,
        Receiver() as service,
    ):
        run = api.post("/v1/runs?wait=60", json={"agent": "shop", "callback_url": service.url}).json()
        assert (run["status"], run["tenant"]) == ("succeeded", "acme")
        assert until(lambda: service.verified(secret))[0]["data"] == run

        stuck = api.post("/v1/runs", json={"agent": "shop", "data": {"cents": 900}}).headers["location"]
        with api.stream("GET", f"{stuck}/trace", headers={"Accept": "text/event-stream"}) as stream:
            prao("token", "revoke", "billing")
            until(lambda: api.get(stuck).status_code == 401)
            server.terminate()
            assert b"submitted" in stream.read()
    assert (server.wait(30), server.err()) == (0, "")
