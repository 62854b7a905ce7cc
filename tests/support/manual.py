"""The manual's pages, their examples, and a reader who types them in."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.waiting import until

ROOT = Path(__file__).parents[2]
PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/**/*.md"),
        *ROOT.glob("agents/*/README.md"),
        *ROOT.glob("examples/*/README.md"),
    ]
)
ID = re.compile(r"\b(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-)?[0-9a-f]{12}\b")
TIMING = re.compile(r"^\d+\.\d\ds ")


@dataclass
class Example:
    page: Path
    line: int
    info: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def language(self):
        return self.info.partition(" ")[0]

    @property
    def file(self):
        """Where the reader is to save it: named after the language, or in a comment on the first line."""
        commented = re.match(r"# (\S+\.(?:yaml|py))\b", self.text)
        return self.info.partition(" ")[2] or (commented and commented[1])


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def examples(*pages):
    return [
        Example(page, token.map[0] + 1, token.info, token.content)
        for page in pages
        for token in tokens(page)
        if token.type == "fence"
    ]


class Reader:
    """Types a `console` example, and expects its lines in order. `…` stands for anything, and ids differ."""

    def __init__(self, command_line):
        self._command_line, self._folder, self._job = command_line, command_line.folder, None
        self._env = command_line.env | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        }
        self._ids = {}

    def type(self, example):
        for exchange in re.split(r"^\$ ", example.text, flags=re.M)[1:]:
            command, *expected = exchange.splitlines()
            command = ID.sub(lambda shown: self._ids[shown[0]], command)
            if self._job_control(command):
                continue
            done = subprocess.run(
                command,
                shell=True,
                cwd=self._folder,
                env=self._env,
                text=True,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            story = f"{example}: {command} exited with {done.returncode} and printed\n{done.stdout}"
            assert done.returncode in (0, 3), story
            printed = map(_plain, done.stdout.splitlines())
            for line in filter(None, map(_plain, expected)):
                assert line == "…" or any(self._fits(line, each) for each in printed), (
                    f"{story}but not\n{line}"
                )

    def _job_control(self, command):
        """Each command has a shell of its own, so none of them can hold a job. The ports are free ones."""
        if command == "prao up &":
            job = self._job = self._command_line.start("up", "--port", 0, "--flower-port", 0)
            until(lambda: "ready" in job.out() or job.poll() is not None, timeout=120)
        elif command == "kill $!; wait":
            self._job.terminate()
            self._job.wait(60)
        else:
            return False
        return True

    def _fits(self, expected, printed):
        pattern = "(\\S+)".join(".*".join(map(re.escape, part.split("…"))) for part in ID.split(expected))
        if found := re.fullmatch(pattern, printed):
            self._ids.update(zip(ID.findall(expected), found.groups(), strict=True))
        return bool(found)


def _plain(line):
    return TIMING.sub("", " ".join(line.split()))
