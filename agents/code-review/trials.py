"""A project's tests on both sides of a change. This alone runs the code under review."""

import os
import shlex
import signal
import subprocess
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from prao import ToolContext, ToolError, tool
from prao.connectors.diffs import read_diff
from prao.connectors.github import GitHub, pull_path
from prao.kit import Record, parse_duration

Files = Iterable[tuple[str, bytes, bool]]

_LOG_KEPT = 200_000
_LONGEST = 25 * 60


class Trial(Record):
    outcome: str
    """passed, failed or timed out"""
    failing: list[str]


class Trials(Record):
    before: Trial
    after: Trial

    @property
    def newly_failing(self) -> list[str]:
        return sorted(set(self.after.failing) - set(self.before.failing))

    @property
    def worse(self) -> bool:
        return bool(self.newly_failing) or self.before.outcome == "passed" != self.after.outcome


@tool(effect="read", kind="analysis", timeout="1h")
def compare_tests(ctx: ToolContext, head: str | None) -> Trials:
    """Run the setting `test_command` on copies of the code before the change and at its commit `head`.

    This runs the code under review, with the worker's rights.
    """
    given = ctx.settings.get("test_command")
    if not given:
        raise ToolError("No code is run unless the setting `test_command` says how. Set it, or go without.")
    command = shlex.split(given) if isinstance(given, str) else [str(word) for word in given]
    before, after = _both_sides(ctx, head)
    return Trials(before=_trial(ctx, "before", before, command), after=_trial(ctx, "after", after, command))


def _both_sides(ctx: ToolContext, head: str | None) -> tuple[Files, Files]:
    diff = read_diff(ctx)
    if diff.head != head:
        raise ToolError(f"{diff.name} has a newer commit than the one under review. Review it again.")
    if diff.repository and diff.base and diff.head:
        return diff.repository.files(diff.base), diff.repository.files(diff.head)
    if not (diff.pull and diff.head):
        raise ToolError("Tests need the whole code. Give a git range or a pull request.")
    github = GitHub(ctx.settings)
    about = github.get(pull_path(diff.pull))
    if (about["head"]["repo"] or {}).get("id") != about["base"]["repo"]["id"] and not ctx.settings.get(
        "test_forks"
    ):
        raise ToolError("It comes from a fork, whose code is run only if the setting `test_forks` is true.")
    fork = github.get(f"repos/{diff.project}/compare/{diff.base}...{diff.head}")["merge_base_commit"]["sha"]
    return unpacked(github.archive(diff.project, fork)), unpacked(github.archive(diff.project, diff.head))


def unpacked(archive: bytes) -> Iterator[tuple[str, bytes, bool]]:
    with tarfile.open(fileobj=BytesIO(archive)) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name.partition("/")[2], content.read(), bool(member.mode & 0o100)


def _trial(ctx: ToolContext, side: str, files: Files, command: list[str]) -> Trial:
    with TemporaryDirectory(prefix="prao-tests-", ignore_cleanup_errors=True) as scratch:
        code, junit, log = (Path(scratch).resolve() / name for name in ("code", "junit.xml", "log"))
        code.mkdir()
        for name, content, executable in files:
            if (file := (code / name).resolve()).is_relative_to(code):
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
                file.chmod(0o755 if executable else 0o644)
        limit = min(parse_duration(ctx.settings.get("test_timeout") or "10m"), _LONGEST)
        outcome = _run([word.replace("{junit}", str(junit)) for word in command], code, log, limit)
        with log.open("rb") as written:
            written.seek(max(log.stat().st_size - _LOG_KEPT, 0))
            ctx.attach(f"tests-{side}.log", written.read(_LOG_KEPT))
        return Trial(outcome=outcome, failing=_failing(junit))


def _run(command: list[str], folder: Path, log: Path, limit: float) -> str:
    without_secrets = {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(folder.parent),
        "LANG": "C.UTF-8",
    }
    with log.open("wb") as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        try:
            process = subprocess.Popen(
                command, cwd=folder, env=without_secrets, start_new_session=True, **streams
            )
        except OSError as error:
            raise ToolError(
                f"{command[0]} could not be started: {error.strerror}. Check `test_command`."
            ) from None
    try:
        return "failed" if process.wait(limit) else "passed"
    except subprocess.TimeoutExpired:
        return "timed out"
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _failing(junit: Path) -> list[str]:
    from lxml import etree

    if not junit.is_file():
        return []
    cases = etree.XPath("//testcase[failure or error]")
    with suppress(etree.XMLSyntaxError):
        report = etree.parse(junit, etree.XMLParser(resolve_entities=False))
        return [
            f"{case.get('classname', '')}.{case.get('name', '')}".strip(".")[:200] for case in cases(report)
        ]
    return []
