"""Every `console` example is typed in, after the files that its page has shown by then."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.support.command_line import prao  # noqa: F401
from tests.support.manual import PAGES, ROOT, Reader, examples
from tests.support.waiting import until

# ruff: noqa: F811

WALKTHROUGHS = [page for page in PAGES if any(each.language == "console" for each in examples(page))]


@pytest.mark.parametrize("page", WALKTHROUGHS, ids=lambda page: str(page.relative_to(ROOT)))
@pytest.mark.timeout(400)
def test_a_page_shows_what_its_commands_print(prao, page):
    shutil.rmtree(prao.folder / "agents")
    reader = Reader(prao)
    for example in examples(page):
        if example.file:
            prao.write(example.file, example.text)
        elif example.language == "console":
            reader.type(example)


def test_every_built_in_agent_shows_its_example():
    names = (ROOT / "agents/built-in.txt").read_text().split()
    shown = "".join(each.text for each in examples(*WALKTHROUGHS) if each.language == "console")
    assert len(names) == 12
    assert [name for name in names if f"$ prao run {name} --example" not in shown] == []


def test_the_python_for_services_and_memory_runs_against_prao_up(prao):
    shown = examples(ROOT / "docs/services.md", ROOT / "docs/memory.md")
    for example in shown:
        if example.file:
            prao.write(example.file, example.text)
    up = prao.start("up", "--port", 0, "--flower-port", 0)
    until(lambda: "ready" in up.out() or up.poll() is not None, timeout=120)
    prao.env["PRAO_REDIS_URL"] = json.loads((prao.home / "stack.json").read_text())["redis_url"]

    script = prao.write("service.py", "".join(each.text for each in shown if each.language == "python"))
    done = subprocess.run(
        [sys.executable, script], cwd=prao.folder, env=prao.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
