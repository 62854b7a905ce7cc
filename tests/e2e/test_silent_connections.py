"""A worker whose connections are cut without a reset."""

import os
import subprocess
import sys

import pytest

from ops.silent_proxy import SilentProxy
from tests.support.agents import write_agent
from tests.support.waiting import until


@pytest.fixture
def proxy(own_redis):
    with SilentProxy(own_redis.port) as made:
        made.url = own_redis.url.replace(f":{own_redis.port}/", f":{made.port}/")
        yield made


@pytest.fixture
def fleet(fragile_fleet):
    write_agent(fragile_fleet.agents, "echo", "playbook: {steps: [], output: '${signal.text}'}", "")
    return fragile_fleet


def serves(fleet):
    runs = [fleet.client.submit("echo", str(number)) for number in range(20)]
    return [fleet.client.wait(run.id, 45).output for run in runs] == [str(number) for number in range(20)]


def probe(fleet):
    command = [sys.executable, "-m", "prao.runtime.alive"]
    return subprocess.run(command, env=os.environ | fleet.env, capture_output=True).returncode


def test_it_makes_new_connections_and_goes_on(fleet, proxy):
    fleet.start(PRAO_REDIS_URL=proxy.url)
    assert serves(fleet)
    proxy.cut()
    assert serves(fleet)


def test_its_probe_fails_for_as_long_as_it_has_no_broker(fleet, proxy):
    worker = fleet.start(PRAO_BROKER_URL=proxy.url)
    assert probe(fleet) == 0
    proxy.cut(new_ones_too=True)
    until(lambda: not fleet.client.workers())
    assert (probe(fleet), worker.alive) == (1, True)
    proxy.mend()
    assert serves(fleet)
    until(fleet.client.workers)
    assert probe(fleet) == 0
