"""A PRAO_HOME that the commands of release 0.1 left behind opens, and its live runs finish."""

import tarfile
from pathlib import Path

from prao import Client
from prao.base.settings import Settings
from tests.support.command_line import prao  # noqa: F401
from tests.support.waiting import until

# ruff: noqa: F811

# It has the agent, and the home without its logs, port and password. Two of its three runs have made a write.
ARCHIVE = Path(__file__).with_name("home-0.1.tar.xz")


def test_its_runs_finish_and_repeat_no_write(prao):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(prao.folder, filter="data")
    up = prao.start("up", "--port", 0, "--flower-port", 0)
    until(lambda: "ready" in up.out() or up.poll() is not None, timeout=120)

    with Client(settings=Settings(_env_file=None, home=prao.home)) as client:
        runs = {run.key: run for run in client.runs()}
        assert (runs["approval"].status, runs["waiting"].status) == ("escalated", "waiting")
        client.resolve(runs["approval"].escalation_id, "approve")
        client.emit("parcel.returned")
        outputs = {key: client.wait(run.id, timeout=60).output for key, run in runs.items()}
    assert outputs == {"approval": 900, "waiting": 50, "queued": 7}
    writes = (prao.folder / "writes.log").read_text().splitlines()
    assert sorted(writes) == ["noted 7", "paid 50", "paid 7", "paid 900"]
