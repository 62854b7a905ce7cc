"""Looking at runs: runs, show, stats."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from prao.base.errors import ArchiveUnavailable, InvalidInput
from prao.surfaces.cli import options
from prao.surfaces.cli.terminal import Piece, note, print_json, say, table, width

if TYPE_CHECKING:
    from prao.client.client import Client
    from prao.run.views import Run

app = typer.Typer()

_FIXED_COLUMNS = 70


@app.command()
def runs(
    agent: options.OfAgent = None,
    status: options.OfStatus = None,
    subject: options.OfSubject = None,
    search: options.Search = None,
    since: options.Since = None,
    until: options.Until = None,
    limit: options.Limit = None,
    tenant: options.Tenant = None,
    all_tenants: options.AllTenants = False,
    json: options.Json = False,
) -> None:
    """List or search runs, newest first."""
    from prao.surfaces.cli.session import session

    filters = {"agent": agent, "status": status, "subject": subject}
    filters |= {"search": search, "since": since, "until": until}
    cut_short: list[ArchiveUnavailable] = []

    def readable(listing: "Iterator[Run]") -> "Iterator[Run]":
        try:
            yield from listing
        except ArchiveUnavailable as error:
            cut_short.append(error)

    with session(tenant) as here:
        found, more = options.first(
            readable(here.client.runs(all_tenants=all_tenants, **filters)), limit, json
        )
    if json:
        print_json(found)
    elif found:
        _list_runs(found, all_tenants)
    elif not cut_short:
        say("No runs match." if any(filters.values()) else "No runs yet. Try `prao run AGENT --example`.")
    if more:
        note("There are more: --limit 0 lists all.")
    if cut_short:
        raise cut_short[0]


def _list_runs(found: "list[Run]", with_tenants: bool) -> None:
    from prao.surfaces.cli.views import status_of
    from prao.surfaces.wording import about, ago

    columns: dict[str, list[Piece]] = {"run": [run.id for run in found]}
    room = width() - _FIXED_COLUMNS - max(len(run.agent) for run in found)
    if with_tenants:
        columns["tenant"] = [run.tenant or "-" for run in found]
        room -= 2 + max(len("tenant"), *map(len, columns["tenant"]))
    columns["agent"] = [run.agent for run in found]
    columns["status"] = [status_of(run) for run in found]
    columns["started"] = [ago(run.created_at) for run in found]
    whole = len(columns)
    if room > 10:
        columns["about"] = [about(run, room) for run in found]
    table(list(columns), zip(*columns.values(), strict=True), whole=whole)


@app.command()
def show(
    run_id: options.RunId,
    prompt: Annotated[
        bool, Option("--prompt", help="Print the exact prompts that models were sent.")
    ] = False,
    save: Annotated[Path | None, Option(metavar="FOLDER", help="Save the run's files there.")] = None,
    full: Annotated[bool, Option("--full", help="Show all that the trace holds, with nothing cut.")] = False,
    follow: Annotated[bool, Option("--follow", help="Go on showing steps, as `prao run` does.")] = False,
    timeout: options.Timeout = None,
    tenant: options.Tenant = None,
    json: options.Json = False,
) -> None:
    """Show a run: its input, steps, children and outcome."""
    from prao.run.views import ENDED
    from prao.surfaces.cli import following, views
    from prao.surfaces.cli.session import session
    from prao.surfaces.cli.steps import StepPrinter

    limit = following.patience(timeout)
    with session(tenant) as here:
        client = here.client
        run = client.get(run_id)
        if save:
            return _save_files(client, run.id, save, json)
        if prompt:
            return _show_prompts(client, run.id, json)
        if not json:
            views.show_request(run)
            say()
        if follow:
            if run.status not in (*ENDED, "escalated"):
                here.ensure_worker()
            raise typer.Exit(following.follow(here, run.id, json=json, limit=limit))
        if json:
            return print_json(run.model_dump(mode="json") | {"trace": list(client.trace(run.id))})
        printer = StepPrinter(full=full)
        for entry in client.trace(run.id):
            printer.show(entry)
        if run.children:
            say("\n", ("Children", "bold"))
            views.show_children(client, run)
        if run.decisions:
            say("\n", ("Decisions", "bold"))
            table(
                ["", "", ""],
                ([each.key, each.ruling, each.reason] for each in run.decisions),
                whole=0,
                indent=2,
            )
        say()
        if run.escalation_id and run.status == "escalated":
            views.show_escalation(client.escalation(run.escalation_id), tenant)
            say()
        return views.show_outcome(run)


def _show_prompts(client: "Client", run_id: str, json: bool) -> None:
    from prao.base.values import as_json

    prompts = list(client.prompts(run_id))
    if json:
        return print_json(prompts)
    if not prompts:
        say("This run has called no model.")
    for number, prompt in enumerate(prompts, 1):
        parts = {
            "system": prompt.system,
            "tools": "\n".join(map(as_json, prompt.tools)),
            "answer schema": prompt.answer_schema and as_json(prompt.answer_schema),
            "user": prompt.user,
        }
        for name, text in parts.items():
            if text:
                say((f"--- prompt {number} of {len(prompts)}: {name} ---", "bold"), "\n", str(text), "\n")
    return None


def _save_files(client: "Client", run_id: str, folder: Path, json: bool) -> None:
    from prao.base.files import check_file

    saved = []
    try:
        for name, content in client.files(run_id).items():
            check_file(name, len(content))
            folder.mkdir(parents=True, exist_ok=True)
            # An agent chose the name, so it must not replace a file of the user's.
            path = folder / name
            if not (path.is_file() and path.read_bytes() == content):
                with path.open("xb") as file:
                    file.write(content)
            saved.append(str(path))
    except OSError as error:
        raise InvalidInput(
            f"Cannot write {error.filename}: {error.strerror}. Choose another folder."
        ) from None
    print_json(saved) if json else say("\n".join(saved) or "This run has no files.")


@app.command()
def stats(agent: options.OfAgent = None, tenant: options.Tenant = None, json: options.Json = False) -> None:
    """Outcomes, escalations, replans, errors and cost, by agent."""
    from prao.surfaces.cli.session import session
    from prao.surfaces.wording import dollars

    with session(tenant) as here:
        figures = [each for each in here.client.stats() if agent in (None, each.agent)]
    if json:
        return print_json(figures)
    rows = [
        [
            each.agent,
            *(f"{count:,}" for count in (each.runs, each.outcomes["succeeded"], each.outcomes["failed"])),
            "-" if each.escalation_rate is None else f"{each.escalation_rate:.0%}",
            *(
                f"{count:,}"
                for count in (each.replans, each.tool_errors, each.input_tokens + each.output_tokens)
            ),
            dollars(each.total_usd),
            dollars(each.usd_per_resolved) if each.outcomes["succeeded"] else "-",
        ]
        for each in figures
        if each.runs or each.escalations or each.tool_calls or each.model_calls
    ]
    header = ["agent", "ended", "resolved", "failed", "escalated", "replans", "tool errors", "tokens", "cost"]
    return table([*header, "per resolved"], rows) if rows else say("No run has done anything yet.")
