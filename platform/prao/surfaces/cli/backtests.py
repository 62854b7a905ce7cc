"""`prao backtest` and `prao backtests`: past runs on a changed agent."""

import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from prao.base.errors import Conflict, InvalidInput
from prao.run.cli_commands import cli_command
from prao.surfaces.cli import FAILED, options
from prao.surfaces.cli.terminal import note, print_json, say, table
from prao.surfaces.wording import ago, counted, dollars

if TYPE_CHECKING:
    from prao.run.backtests import Backtest, Comparison
    from prao.surfaces.cli.session import Session

app = typer.Typer()

_SHOWN = 20
_LINES_OF_PROGRESS = 20
_INTERRUPTED = 130


@app.command()
def backtest(
    agent: Annotated[str, Argument(metavar="AGENT", help="It is tried as its folder has it now.")],
    since: options.Since = "7d",
    until: options.Until = None,
    status: options.OfStatus = None,
    subject: options.OfSubject = None,
    search: options.Search = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the newest N runs.")] = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="Ask this model in place of the agent's own.")
    ] = None,
    max_usd: Annotated[
        float, Option(min=0, metavar="DOLLARS", help="The cap on spending. With 0, no model is asked.")
    ] = 5,
    save_cases: Annotated[
        bool, Option("--save-cases", help="Write each run that goes otherwise to evals/, as it really went.")
    ] = False,
    check: Annotated[bool, Option("--check", help="Exit with 1 unless every run goes as before.")] = False,
    tenant: options.Tenant = None,
    json: options.Json = False,
) -> None:
    """See how past runs would have gone on a changed agent. No tool is called."""
    from prao import testing
    from prao.surfaces.cli.evals import own_agent
    from prao.surfaces.cli.session import session

    with session(tenant) as here:
        if save_cases:
            own_agent(here.catalog, agent)  # now, before a model is paid
        try:
            with redirect_stdout(sys.stderr), _progress() as progress:  # a tools.py may print as it loads
                report = testing.backtest(
                    here.client,
                    agent,
                    since=since,
                    until=until,
                    status=status,
                    subject=subject,
                    search=search,
                    limit=limit,
                    model=model,
                    max_usd=max_usd,
                    progress=progress,
                )
        except KeyboardInterrupt:
            note(f"Stopped. The runs that were done are in the report: {cli_command(tenant, 'backtests')}")
            raise typer.Exit(_INTERRUPTED) from None
        if json:
            print_json(report)
        else:
            _show(report, tenant, _SHOWN)
        if save_cases:
            _save_cases(here, report)
    raise typer.Exit(FAILED if check and report.same < report.total else 0)


@app.command()
def backtests(
    id: Annotated[str | None, Argument(metavar="[ID]", help="A report to show in full.")] = None,
    agent: options.OfAgent = None,
    tenant: options.Tenant = None,
    json: options.Json = False,
) -> None:
    """List the last week's backtests, or show one."""
    from prao.surfaces.cli.session import session

    with session(tenant) as here:
        found = here.client.backtest_report(id) if id else here.client.backtests(agent=agent)
    if json:
        print_json(found)
    elif not isinstance(found, list):
        _show(found, tenant, len(found.runs))
    elif found:
        rows = (
            [each.id, each.agent, ago(each.created_at), *map(str, (each.same, each.different, each.unjudged))]
            for each in found
        )
        table(["backtest", "agent", "when", "same", "different", "not judged"], rows)
    else:
        say("There is no backtest from the last week. To make one: prao backtest AGENT")


@contextmanager
def _progress() -> Iterator[Callable[["Comparison", int, int], None]]:
    """A bar on a terminal, and otherwise a line now and then."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    console, counts, spent = Console(stderr=True), Counter[str](), list[float]()
    columns = BarColumn(), TextColumn("{task.description}"), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Finding the runs", total=None)

        def advance(comparison: "Comparison", done: int, total: int) -> None:
            counts[comparison.verdict] += 1
            spent.append(comparison.usd_spent)
            told = (
                f"{done:,} of {total:,}: {counts['different']:,} different, "
                f"{counts['unjudged']:,} not judged, {dollars(sum(spent))} spent"
            )
            bar.update(task, completed=done, total=total, description=told)
            if not console.is_terminal and (done == total or done % max(1, total // _LINES_OF_PROGRESS) == 0):
                say(told, aside=True)

        yield advance


def _show(report: "Backtest", tenant: str | None, most: int) -> None:
    different = [each for each in report.runs if each.verdict == "different"]
    unjudged = [each for each in report.runs if each.verdict == "unjudged"]
    # Those that would write something else matter most.
    different.sort(key=lambda each: ("writes" not in each.differences, "approvals" not in each.differences))
    for group in (different, unjudged):
        for each in group[:most]:
            _show_run(each)
        if len(group) > most:
            say(f"{len(group) - most:,} more of these: {cli_command(tenant, 'backtests', report.id)}\n")
    judged = report.same + report.different + report.unjudged
    of = f"{judged:,} of " if judged < report.total else ""
    say(
        (f"{of}{counted(report.total, 'run')} of {report.agent}: ", "bold"),
        f"{report.same:,} the same, {report.different:,} different, {report.unjudged:,} not judged.",
    )
    aspects = Counter(aspect for each in different for aspect in each.differences)
    if aspects:
        say(f"Different in: {', '.join(f'{name} ({count:,})' for name, count in aspects.most_common())}.")
    if report.usd_was != 0 or report.usd_now != 0:
        costs = f"{dollars(report.usd_was)} then, {dollars(report.usd_now)} now"
        say(f"Cost of the runs that were replayed to their ends: {costs}.")
    say(f"This backtest cost {dollars(report.usd_spent)}. It is kept for a week as {report.id}.")
    if report.capped:
        say((f"The cap of {dollars(report.max_usd)} left runs unjudged. Raise it with --max-usd.", "yellow"))
    if different or unjudged:
        make = cli_command(tenant, "eval", "--from", (different or unjudged)[0].run_id)
        say(f"To make a case of a run: {make}")


def _show_run(each: "Comparison") -> None:
    different = each.verdict == "different"
    verdict = ("different ", "bold red") if different else ("not judged", "yellow")
    aspects = f"  ({', '.join(each.differences)})" if different else ""
    say(verdict, f"  {each.run_id}", f"  {each.subject}" if each.subject else "", aspects)
    if each.departure:
        if each.departure.run_id != each.run_id:
            say(f"in its child {each.departure.run_id}, a run of {each.departure.agent}", indent=2)
        say(("was: ", "bold"), each.departure.was, indent=2)
        say(("now: ", "bold"), each.departure.now, indent=2)
    for line in filter(None, [each.stopped, *each.notes]):
        say(line, indent=2)
    say()


def _save_cases(here: "Session", report: "Backtest") -> None:
    from prao.testing.recording import record

    agent, written = here.catalog.agents[report.agent], []
    for each in report.runs:
        if each.verdict == "different":
            try:
                written.append(record(here.client, here.client.get(each.run_id), agent, each.run_id))
            except (Conflict, InvalidInput) as error:
                note(f"Run {each.run_id} was not saved. {error}")
    if written:
        warning = "They hold real data: read them before you share them."
        say(f"Wrote {counted(len(written), 'case')} to {written[0].parent}. {warning}", aside=True)
