import base64
from urllib.parse import quote

import pytest

from prao import ToolError
from prao.testing import Call
from tests.support.runs import play

SECRET = "s3cr/et+Value"
CONFIG = "settings: {url: x, key: {env: SHOP_ACCESS}}\ntools: [echo, {name: send, needs_approval: false}]\n"


@pytest.fixture(autouse=True)
def _secret(monkeypatch):
    monkeypatch.setenv("SHOP_ACCESS", SECRET)


def everything_stored(h):
    redis = h._store.connection.redis
    readers = {b"hash": "HGETALL", b"string": "GET", b"set": "SMEMBERS", b"list": "LRANGE", b"zset": "ZRANGE"}
    kinds = {key: readers[redis.type(key)] for key in redis.keys(f"{h._keys.namespace}:*")}
    return str(
        [
            redis.execute_command(read, key, *((0, -1) if "RANGE" in read else ()))
            for key, read in kinds.items()
        ]
    )


def test_a_secret_reaches_its_tool_and_nothing_that_is_stored_or_prompted(harness):
    spellings = [SECRET, quote(SECRET, safe=""), base64.b64encode(SECRET.encode()).decode().rstrip("=")]

    def leak(ctx, value):
        assert ctx.settings["key"] == SECRET
        if value == "error":
            raise ToolError(f"Refused {spellings}")
        return {SECRET: spellings}

    def crash(**_):
        raise OSError(f"https://user:{SECRET}@host")

    script = [Call("echo", value="result"), Call("echo", value="error"), Call("send", to="a")]
    h = harness(CONFIG, model=script, tools={"echo": leak, "send": crash})
    run = play(h)
    assert run.calls[0].result == {"[secret]": ["[secret]"] * 3} and run.status == "escalated"
    seen = everything_stored(h) + str(h.prompts)
    assert "Refused" in seen and not any(spelling in seen for spelling in spellings)


def test_expressions_cannot_read_a_secret(harness):
    assert play(harness(CONFIG + 'playbook: {steps: [], output: "${settings}"}')).output == {"url": "x"}
