from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from prao.agent.schedules import next_by_cron
from tests.support.agents import write_agent

NOTHING = "playbook: {steps: []}\n"


def test_every_fires_for_each_item_whatever_the_threshold(harness):
    h = harness(
        NOTHING
        + "settings: {boxes: [a, b]}\nperceive: {threshold: 1}\n"
        + "triggers: [{every: 3m, for_each: settings.boxes}]"
    )
    h.advance("7m")
    assert sorted(run.signal.data["item"] for run in h.runs(status="succeeded")) == ["a", "a", "b", "b"]


def test_cron_fires_by_its_time_zone(harness):
    h = harness(NOTHING + "triggers: [{cron: 0 9 * * 1-5, timezone: Europe/Berlin}]")
    h.advance("7d")
    fired = [run.created_at.astimezone(ZoneInfo("Europe/Berlin")) for run in h.runs()]
    assert sorted((each.weekday(), each.hour, each.minute) for each in fired) == [
        (day, 9, 0) for day in range(5)
    ]


@pytest.mark.parametrize(
    ("after", "ticks"),
    [
        ("2026-03-28T12:00", ["03-29T01:00", "03-30T00:30"]),  # 02:30 does not exist that night
        ("2026-10-24T12:00", ["10-25T00:30", "10-26T01:30"]),  # 02:30 comes twice
    ],
)
def test_a_daily_tick_fires_once_on_the_night_that_the_clocks_change(after, ticks):
    now, fired = datetime.fromisoformat(after).replace(tzinfo=UTC).timestamp(), []
    for _ in ticks:
        now = next_by_cron("30 2 * * *", "Europe/Berlin", now + 0.5)
        fired.append(f"{datetime.fromtimestamp(now, UTC):%m-%dT%H:%M}")
    assert fired == ticks


@pytest.mark.parametrize(("overlap", "runs"), [("skip", 2), ("allow", 4)])
def test_a_tick_does_not_overlap_its_last_run(harness, overlap, runs):
    h = harness(
        f"triggers: [{{every: 1h, overlap: {overlap}}}]\n"
        f"playbook: {{steps: [{{tool: wait, args: {{timeout: 150m}}}}]}}"
    )
    h.advance("250m")
    assert len(list(h.runs())) == runs


def test_missed_ticks_collapse_into_one_however_many_workers_sweep(harness):
    h = harness(NOTHING + "triggers: [{every: 1m, overlap: allow}]")
    h._store.connection.clock_offset += 3_600
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: h._store.sweeper.sweep(), range(8)))
    assert len(list(h.runs())) == 1


def test_a_trigger_that_is_removed_stops_firing(harness, tmp_path):
    h = harness(NOTHING + "triggers: [{every: 1m}]")
    h.deploy(write_agent(tmp_path / "agents", "shop", NOTHING))
    h.advance("5m")
    assert list(h.runs()) == []
