"""A stored report must always open. Mend a failure here in the code, never in the sample."""

import json
from pathlib import Path

from prao import Client
from prao.base.settings import Settings


def test_a_stored_report_opens(redis_url, namespace):
    fields = json.loads(Path(__file__).with_name("backtest-1.json").read_text())
    with Client(settings=Settings(redis_url=redis_url, namespace=namespace)) as client:
        client._store.connection.redis.hset(f"{namespace}:@:backtest:0a1b2c3d4e5f", mapping=fields)
        report = client.backtest_report("0a1b2c3d4e5f")
    assert (report.different, report.runs[0].departure.now) == (1, "answered 2")
