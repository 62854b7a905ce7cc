"""The tools that run checks. Each has a process of its own, since a page can hang a browser for good."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Any

from pydantic import Field

from prao import ToolContext, tool

from . import exploring
from .bench import Bench
from .changes import (
    Change,
    baselines_for,
    choose_procedures,
    options_and_repertoire,
    read_change,
    read_changed_lines,
)
from .looking import look_at_pages, report_looks
from .options import Options
from .outcomes import Outcome
from .repertoire import Check, Repertoire
from .reports import Report
from .screenshots import Baselines, slug
from .sites import site_for
from .steps import Step, Words, spelled_out

__all__ = [
    "choose_procedures",
    "look_at_pages",
    "read_change",
    "read_changed_lines",
    "report_looks",
    "run_procedures",
    "try_steps",
]

_TO_REPORT = 90
"""Seconds before the tool's deadline after which no step begins."""

# Steps submit forms, which nothing undoes. They are written for a test deployment, and to be run again.
_checking = tool(
    effect="irreversible",
    idempotent=True,
    repeatable=True,
    targets=[],
    subprocess=True,
    timeout="10m",
    retries=10,
)


@_checking
def run_procedures(
    ctx: ToolContext,
    procedures: list[str],
    change: Change | None = None,
    explore: bool = False,
    accept_looks: bool = False,
) -> dict[str, Any]:
    """Run procedures on the app, by the ids from choose_procedures. What they change in it is not undone.

    `change` is what read_change gave: a new bug becomes a procedure for its paths. `explore` also follows
    the app's links. `accept_looks` makes each screenshot the new baseline. Attaches a report and evidence.
    """
    options, repertoire = options_and_repertoire(ctx)
    checks = list(map(repertoire.named, procedures))
    trial = _Trial(ctx, options, repertoire, change or Change())
    explore = explore and options.explore.pages > 0
    return trial.run(checks, "report.md", explore=explore, accept_looks=accept_looks)


@_checking
def try_steps(
    ctx: ToolContext,
    name: Words,
    steps: Annotated[list[Step], Field(min_length=1, max_length=50)],
    change: Change | None = None,
) -> dict[str, Any]:
    """Try new steps on the app, as a visitor with no cookies. What they change in it is not undone.

    Name controls and fields by their visible words. With `change` from read_change, steps that show a bug
    become a procedure for its paths. Attaches a report and evidence.
    """
    options, repertoire = options_and_repertoire(ctx)
    spelled_out(steps, repertoire.written)
    trial = _Trial(ctx, options, repertoire, change or Change())
    return trial.run([Check(name, steps)], f"report-{slug(name)}.md")


class _Trial:
    def __init__(self, ctx: ToolContext, options: Options, repertoire: Repertoire, change: Change) -> None:
        self._ctx, self._options, self._repertoire, self._change = ctx, options, repertoire, change
        self._paths = change.paths or []
        self._notes = [f"To be checked by hand: {line}" for line in repertoire.in_words(self._paths)]

    def run(
        self, checks: Sequence[Check], file: str, *, explore: bool = False, accept_looks: bool = False
    ) -> dict[str, Any]:
        baselines = baselines_for(self._ctx, self._options, accepting=accept_looks)
        found = self._outcomes(checks, explore, baselines) if checks or explore else []
        bugs = ((check, outcome) for check, outcome in found if outcome.result == "failed")
        lessons = [self._repertoire.learn(check, outcome.problem, self._paths) for check, outcome in bugs]
        outcomes = [outcome for _, outcome in found]
        report = Report(file, self._change.name, outcomes, list(filter(None, lessons)), self._notes)
        self._ctx.attach(file, report.markdown())
        return report.result(self._ctx.run_id)

    def _outcomes(
        self, checks: Sequence[Check], explore: bool, baselines: Baselines
    ) -> list[tuple[Check, Outcome]]:
        ctx, commit = self._ctx, self._change.commit
        deadline = time.monotonic() + ctx.deadline.timestamp() - time.time() - _TO_REPORT
        with ExitStack() as stack:
            site = stack.enter_context(site_for(ctx, self._options, self._change.pull))
            bench = stack.enter_context(
                Bench(site, self._options, self._repertoire.written, baselines, deadline)
            )
            bench.api.require_deployed(commit)
            found: list[tuple[Check, Outcome]] = []
            for check in checks:
                # A procedure that is both written and remembered is run, and reported, once.
                if not (outcome := next((met for one, met in found if one.steps == check.steps), None)):
                    found.append((check, outcome := bench.run(check)))
                if outcome.result != "untested":  # finding a bug is what a procedure is for
                    self._repertoire.score(check, worked=outcome.result != "outdated")
            found += exploring.explore(bench, [check.steps for check, _ in found]) if explore else []
        pictures = {f"baseline-{slug(name)}.png": png for name, png in baselines.recorded.items()}
        for name, data in (bench.files | pictures).items():
            ctx.attach(name, data)
        self._notes += map(bench.mask, bench.notes)
        self._notes += [f'"{name}" was recorded as a baseline, not compared.' for name in baselines.recorded]
        if bench.refused:
            self._notes.append(f"Not loaded, being outside the base URL: {', '.join(sorted(bench.refused))}.")
        if commit and not self._options.version_path:
            self._notes.append(f"The app was taken to be on {commit[:7]}. Set `version_path` to make sure.")
        return found
