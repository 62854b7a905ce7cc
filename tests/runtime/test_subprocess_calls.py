"""Tools that run in a process of their own."""

import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from prao import RetryLater, ToolContext, ToolError, tool
from prao.run.signals import Signal
from prao.runtime.tools.subprocess_calls import call_in_subprocess
from tests.support.agent_folders import loaded, write
from tests.support.needs import ROOT
from tests.support.process_ids import is_gone
from tests.support.waiting import until

TOOLS = """
    import asyncio, os, re, subprocess, sys
    from pathlib import Path
    from pydantic import BaseModel
    from prao import RetryLater, ToolError, tool
    import rates

    class Item(BaseModel):
        cents: int

    @tool(effect="reversible", subprocess=True)
    async def convert(ctx, item: Item):
        await asyncio.sleep(0)
        print("noise"), os.write(1, b"\\x00\\xff"), sys.stdin.read()
        ctx.attach("out.txt", ctx.read_file("in.txt").upper())
        told = [ctx.run_id, ctx.settings["key"], ctx.read_file("out.txt").decode()]
        return {"item": Item(cents=item.cents * rates.RATE), "told": told, "argv": sys.orig_argv}

    @convert.undo
    def _(item, result):
        return result

    @convert.reconcile
    def _(item):
        return None

    @tool(effect="read", subprocess=True)
    def fail(ctx, how: str):
        if how == "file":
            ctx.read_file("absent.txt")
        if how == "later":
            raise RetryLater("busy", after=30)
        if how == "crash":
            subprocess.Popen(["sleep", "600"], close_fds=False)
            os.kill(os.getpid(), 9)
        if how == "exit":
            os._exit(7)
        raise KeyError("lost")

    @tool(effect="read", subprocess=True)
    def burn(pids: str, apart: bool = False):
        helper = subprocess.Popen(["sleep", "600"], start_new_session=apart)
        Path(pids).write_text(f"{os.getpid()} {helper.pid}")
        re.match("(a+)+$", "a" * 99 + "b")
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    files = {"agent.yaml": "name: a\ntools: [convert, fail, burn]", "tools.py": TOOLS, "rates.py": "RATE = 3"}
    return write(tmp_path_factory.mktemp("agent"), files)


def context():
    return ToolContext(
        run_id="run-1",
        agent="a",
        tenant=None,
        signal=Signal(),
        idempotency_key="k",
        deadline=datetime.now(UTC),
        settings={"key": "hush-hush"},
        memory=None,
        stored_files=lambda: {"in.txt": b"abc"},
    )


def call(folder, name, timeout=90, ctx=None, **args):
    found = loaded(folder).tools[name]
    return call_in_subprocess(found, found.function, found.bind(args).values, ctx or context(), timeout)


def test_a_tool_gets_its_arguments_and_context_and_may_print(folder, capfd):
    result = call(folder, "convert", ctx=(ctx := context()), item={"cents": 2})
    assert (result["item"], result["told"]) == ({"cents": 6}, ["run-1", "hush-hush", "ABC"])
    assert ctx.attached == {"out.txt": b"ABC"}
    assert "hush" not in str(result["argv"]) and capfd.readouterr().out == ""


def test_the_undoer_and_the_reconciler_run_there_too(folder):
    convert = loaded(folder).tools["convert"]
    assert call_in_subprocess(convert, convert.undoer, {"item": 1, "result": "r"}, context(), 90) == "r"
    assert call_in_subprocess(convert, convert.reconciler, {"item": 1}, context(), 90) is None


@pytest.mark.parametrize(
    ("how", "error", "said"),
    [
        ("file", ToolError, 'no file "absent.txt"'),
        ("later", RetryLater, "busy"),
        ("raise", RuntimeError, "KeyError: 'lost'"),
        ("crash", RuntimeError, "signal 9"),
        ("exit", RuntimeError, "exit status 7"),
    ],
)
def test_a_failure_comes_back_as_what_it_was(folder, how, error, said):
    with pytest.raises(error, match=said) as raised:
        call(folder, "fail", how=how)
    assert getattr(raised.value, "after", 30) == 30


def test_the_timeout_kills_a_tool_that_holds_the_gil_and_all_that_it_started(folder, tmp_path):
    pids, timeout = tmp_path / "pids", 1.5
    while not pids.exists():  # on a busy machine, the time may be up before the tool has begun
        with pytest.raises(TimeoutError, match="was killed"):
            call(folder, "burn", timeout, pids=str(pids), apart=True)
        timeout *= 2
    process, helper = map(int, pids.read_text().split())
    assert is_gone(process)
    until(lambda: is_gone(helper))


def test_the_process_dies_with_its_worker(folder, tmp_path):
    pids = tmp_path / "pids"
    code = (
        f"from tests.runtime.{Path(__file__).stem} import call; call('{folder}', 'burn', 600, pids='{pids}')"
    )
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as worker:
        try:
            started = until(lambda: pids.exists() and pids.read_text().split(), 90)
        finally:
            worker.kill()
    until(lambda: all(is_gone(int(pid)) for pid in started))


def test_a_tool_that_no_other_process_could_find_is_refused():
    local = tool(effect="read", name="local", subprocess=True)(lambda: 1)
    with pytest.raises(ToolError, match="top level of a module"):
        call_in_subprocess(local, local.function, {}, context(), 90)
