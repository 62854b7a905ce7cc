from pathlib import Path

import pytest

from prao.agent.loading.catalog import BUILT_IN
from prao.testing import Harness

HERE = Path(__file__).parent
AGENTS = "support budget-monitor observability deal-intelligence security-audit competitor-watch"
AGENTS += " meeting-digest research reply-watcher sdr"


@pytest.fixture(scope="package")
def agents(redis_url):
    folders = [BUILT_IN / name for name in AGENTS.split()]
    with Harness(folders, redis_url=redis_url, namespace="exports") as harness:
        yield harness


@pytest.fixture
def run(agents, namespace):
    """Gives the output, or else the words of the failure or the question. A file is a name or a text."""

    def run(agent, *files, text="", subject=namespace, **data):
        sent = {}
        for number, file in enumerate(files):
            name, content = file if isinstance(file, tuple) else (f"{number}.csv", file)
            sent |= {name: content.encode()} if "\n" in content else {file: (HERE / file).read_bytes()}
        ended = agents.wait(agents.submit(agent, text, data=data, files=sent, subject=subject).id)
        if ended.status != "escalated":
            return ended.output or ended.failure.message
        asked = agents.escalation(ended.escalation_id).summary
        agents.cancel(ended.id)
        return asked

    return run
