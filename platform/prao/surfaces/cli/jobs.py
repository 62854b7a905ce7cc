"""Giving agents work: run, submit, emit."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from prao.base.errors import Conflict, InvalidInput, PraoError, Unavailable
from prao.surfaces.cli import BAD_INPUT, options
from prao.surfaces.cli.terminal import note, print_json, say
from prao.surfaces.wording import counted

if TYPE_CHECKING:
    from prao.run.views import Run
    from prao.surfaces.cli.session import Session

app = typer.Typer()

Agent = Annotated[str, Argument(metavar="AGENT", help="Its name, as `prao agents` lists it.")]
Files = Annotated[
    list[Path] | None, Option("--file", metavar="FILE", help="Store a file with the job. May be repeated.")
]
Example = Annotated[
    bool, Option("--example", help="Start from the agent's example job, or from the example that TEXT names.")
]


@app.command()
def run(
    agent: Agent,
    text: options.Text = "",
    data: options.Data = None,
    file: Files = None,
    example: Example = False,
    key: options.Key = None,
    subject: options.Subject = None,
    urgency: options.Urgency = None,
    impact: options.Impact = None,
    tenant: options.Tenant = None,
    timeout: options.Timeout = None,
    json: options.Json = False,
) -> None:
    """Submit a job, and show its steps as they happen.

    If no stack is up, one is started for the while.
    """
    from prao.surfaces.cli.following import follow, patience
    from prao.surfaces.cli.session import session

    limit = patience(timeout)
    job = _given(text, data, file, key=key, subject=subject, urgency=urgency, impact=impact)
    with session(tenant) as here:
        here.definition(agent)
        job = _over_example(here, agent, job) if example else job
        started = here.client.submit(agent, **job)
        say((agent, "bold"), f"  run {started.id}", aside=json)
        here.ensure_worker()
        raise typer.Exit(follow(here, started.id, json=json, limit=limit))


@app.command()
def submit(
    agent: Agent,
    text: options.Text = "",
    data: options.Data = None,
    file: Files = None,
    example: Example = False,
    key: options.Key = None,
    subject: options.Subject = None,
    urgency: options.Urgency = None,
    impact: options.Impact = None,
    tenant: options.Tenant = None,
    batch: Annotated[
        Path | None, Option(metavar="FILE", help="One job for each line of JSON Lines or row of CSV.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The batch's, if the guess is wrong.")
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, Option(help="The decimal mark in the batch's cells.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Submit a job or a batch of them, and print the run ids.

    In a batch, the fields text, key, subject, urgency, impact and data are the job's own, and any others go
    into its data. The whole file is checked before anything is submitted.
    """
    from prao.surfaces.cli.batch.jobs import Batch
    from prao.surfaces.cli.session import session

    job = _given(text, data, file, key=key, subject=subject, urgency=urgency, impact=impact)
    with session(tenant) as here:
        schema = here.definition(agent).agent.input_schema or {}
        job = _over_example(here, agent, job) if example else job
        if batch:
            _submit_all(here, agent, Batch(batch, schema, job, encoding, decimal).jobs(), json)
        else:
            started = here.client.submit(agent, **job)
            print_json(started) if json else say(started.id)
            here.say_if_idle("the job is")


def _submit_all(here: "Session", agent: str, jobs: list[tuple[int, dict[str, Any]]], json: bool) -> None:
    runs: list[Run] = []
    try:
        for line, job in jobs:
            try:
                runs.append(here.client.submit(agent, **job))
            except Conflict as conflict:
                note(f"Line {line} was left out: {conflict}")
                continue
            except PraoError as error:
                raise Unavailable(f"Stopped at line {line}: {error}") from error
            if not json:
                say(runs[-1].id)
    finally:
        if json:
            print_json(runs)
        say(f"Submitted {len(runs):,} of {counted(len(jobs), 'job')}.", aside=True)
    here.say_if_idle("they are")
    if len(runs) < len(jobs):
        raise typer.Exit(BAD_INPUT)


@app.command()
def emit(
    event_type: Annotated[str, Argument(metavar="TYPE", help="Such as ticket.created.")],
    text: options.Text = "",
    data: options.Data = None,
    key: options.Key = None,
    subject: options.Subject = None,
    urgency: options.Urgency = None,
    impact: options.Impact = None,
    tenant: options.Tenant = None,
    json: options.Json = False,
) -> None:
    """Send an event, which wakes waiting runs and fires triggers."""
    from prao.surfaces.cli.session import session

    event = _given(text, data, None, key=key, subject=subject, urgency=urgency, impact=impact)
    with session(tenant) as here:
        here.publish_agents()
        emitted = here.client.emit(event_type, **event)
        if json:
            print_json(emitted)
        elif emitted.duplicate:
            say(f"An event with this key was sent before ({emitted.id}), so this one did nothing.")
        else:
            say(f"Sent {event_type} ({emitted.id}). It started {counted(len(emitted.run_ids), 'run')}.")
            for run_id in emitted.run_ids:
                say(run_id)
        here.say_if_idle("what it sets going is")


def _given(text: str, data: str | None, files: list[Path] | None, **rest: Any) -> dict[str, Any]:
    """What the command line gives, as arguments for the client."""
    from prao.surfaces.cli.reading import attachments, json_object, read_text

    fields = {
        "text": read_text(Path("-")) if text == "-" else text or None,
        "data": None if data is None else json_object(data, "--data"),
        "files": attachments(files) if files else None,
    }
    return {name: value for name, value in (fields | rest).items() if value is not None}


def _over_example(here: "Session", agent: str, job: dict[str, Any]) -> dict[str, Any]:
    from prao.agent.loading import examples
    from prao.surfaces.cli.reading import attachments
    from prao.surfaces.cli.session import local_agent

    loaded = local_agent(here.catalog, agent)
    known = {example.name: example for example in examples(loaded)}
    if not known:
        raise InvalidInput(f"{agent} has no example. Write one as {loaded.folders[0]}/examples/NAME.yaml.")
    job = dict(job)
    example = known[job.pop("text")] if job.get("text") in known else next(iter(known.values()))
    others = (
        f" Others: {', '.join(name for name in known if name != example.name)}." if len(known) > 1 else ""
    )
    say((f'Example "{example.name}".{others}', "dim"), aside=True)
    base = {"text": example.text, "subject": example.subject, "files": attachments(example.files)}
    return base | job | {"data": example.data | job.get("data", {})}
