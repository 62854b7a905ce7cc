"""The embedded stores on a disk that fills. They run in a child process, which a bus error would kill."""

import subprocess
import sys

import pytest

from tests.support.episodes import serving_embeddings
from tests.support.needs import ROOT

CHILD = """
import logging, subprocess, sys
from pathlib import Path
from types import SimpleNamespace
from prao.memory.redis.outbox import Outbox
from tests.support.memory_rig import Rig
from tests.support.waiting import until

redis_url, home, endpoint, when = sys.argv[1:]
rig, warnings = Rig(redis_url, Path(home), SimpleNamespace(url=endpoint)), []
rig.settings = rig.settings.model_copy(update={"lease": 1})
rig.service = rig.another_service()
logging.getLogger("prao.memory.service.threads").addFilter(lambda said: warnings.append(said.getMessage()))

def remember(word):
    rig.memory().record_many({"text": f"{word} {n} " * 100} for n in range(100))
    rig.memory().assert_fact("shop", "heard", word)

if when != "new":
    remember("before")
if when == "closed":
    rig.service.stop()
    rig.service = rig.another_service()
rig.service.start(lambda *_: None)
subprocess.run(["cp", "/dev/zero", f"{home}/filler"], capture_output=True)
if when == "closing":
    rig.service.stop()
    rig.service = rig.another_service()
    rig.service.start(lambda *_: None)
remember("during")
until(lambda: any("is full" in one and "wait in Redis" in one for one in warnings), 60)
assert "is full" in rig.recollect(rig.run(text="Hello")).unavailable
Path(home, "filler").unlink()
until(lambda: not any(map(Outbox(rig.connection).size, ("episodes", "facts"))), 60)
print(len(rig.memory().recall("", limit=1_000)), len(rig.memory().facts()))
rig.service.stop()
"""


@pytest.fixture
def small_disk(tmp_path):
    mounted = subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", tmp_path], capture_output=True
    )
    if mounted.returncode:
        pytest.skip("This user may not mount a tmpfs.")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


@pytest.mark.parametrize(
    ("when", "stored"), [("new", "100 1"), ("open", "200 2"), ("closed", "200 2"), ("closing", "200 2")]
)
def test_writes_wait_while_the_disk_is_full_and_then_go_on(small_disk, redis_url, when, stored):
    with serving_embeddings() as endpoint:
        command = [sys.executable, "-c", CHILD, redis_url, small_disk, endpoint.url, when]
        child = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=180)
    assert (child.returncode, child.stdout.strip()) == (0, stored), child.stderr
