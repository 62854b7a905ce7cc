"""Changing a run's course: cancel, retry, undo."""

from contextlib import suppress
from typing import Annotated, Any

import typer

from prao.surfaces.cli import FAILED, options
from prao.surfaces.cli.terminal import print_json, say

app = typer.Typer()

_SETTLING = 10


@app.command()
def cancel(
    run_id: options.OneRun = None,
    every: options.All = False,
    agent: options.OfAgent = None,
    status: options.OfStatus = None,
    subject: options.OfSubject = None,
    search: options.Search = None,
    since: options.Since = None,
    until: options.Until = None,
    yes: options.Yes = False,
    by: options.By = None,
    tenant: options.Tenant = None,
    all_tenants: options.AllTenants = False,
    json: options.Json = False,
) -> None:
    """End a run and its children, or all that match. A write in flight settles first."""
    from prao.run.views import ENDED
    from prao.surfaces.cli import bulk
    from prao.surfaces.cli.session import session

    filters: dict[str, Any] = {"agent": agent, "status": status, "subject": subject, "search": search}
    filters |= {"since": since, "until": until, "all_tenants": all_tenants}
    run_id = bulk.one_or_all(run_id, every, filters, "a run's id")
    if run_id is None:
        with session(tenant) as here:
            bulk.confirm(here, here.client.preview_cancel(**filters), yes=yes, json=json, by=options.who(by))
        return
    with session(tenant) as here:
        before = here.client.get(run_id)
        run = here.client.cancel(run_id, by=options.who(by))
        if run.status not in ENDED:
            here.ensure_worker()
            with suppress(TimeoutError):
                run = here.client.wait(run.id, _SETTLING)
    if json:
        print_json(run)
    elif before.status in ENDED:
        say(f"Run {run.id} had already ended: {run.status}.")
    elif run.status in ENDED:
        say(f"Run {run.id}: {run.status}.")
    else:
        say(f"Run {run.id} is {run.status}, and ends once the step in flight has settled.")


@app.command()
def retry(
    run_id: options.OneRun = None,
    latest: Annotated[
        bool, typer.Option("--latest", help="Start over on today's definition. No write is made twice.")
    ] = False,
    follow: options.Follow = None,
    timeout: options.Timeout = None,
    every: options.All = False,
    agent: options.OfAgent = None,
    status: options.OfStatus = None,
    subject: options.OfSubject = None,
    search: options.Search = None,
    since: options.Since = None,
    until: options.Until = None,
    yes: options.Yes = False,
    tenant: options.Tenant = None,
    all_tenants: options.AllTenants = False,
    json: options.Json = False,
) -> None:
    """Resume a failed run, or all that match, on a fresh allowance."""
    from prao.surfaces.cli import bulk
    from prao.surfaces.cli.following import carry_on, patience
    from prao.surfaces.cli.session import session

    filters: dict[str, Any] = {"agent": agent, "status": status, "subject": subject, "search": search}
    filters |= {"since": since, "until": until, "all_tenants": all_tenants}
    run_id = bulk.one_or_all(run_id, every, filters, "a run's id")
    if run_id is None:
        with session(tenant) as here:
            if latest:
                here.publish_agents()
            bulk.confirm(here, here.client.preview_retry(latest=latest, **filters), yes=yes, json=json)
        return
    limit = patience(timeout)
    with session(tenant) as here:
        seen = len(list(here.client.trace(run_id)))
        if latest:  # with no worker up, today's definition is the one in its folder
            here.publish_agents()
        run = here.client.retry(run_id, latest=latest)
        say(f"Retrying run {run.id}.", aside=json)
        raise typer.Exit(carry_on(here, run.id, follow, json=json, after=seen, limit=limit))


@app.command()
def undo(run_id: options.RunId, tenant: options.Tenant = None, json: options.Json = False) -> None:
    """Reverse an ended run's writes, newest first.

    Lists those that cannot be reversed, and exits with 1 if there are any.
    """
    from prao.surfaces.cli.following import follow
    from prao.surfaces.cli.session import session

    with session(tenant) as here:
        undoing = here.client.undo(run_id, timeout=0)
        here.ensure_worker()
        if status := follow(here, undoing.id, json=json):
            raise typer.Exit(status)
        raise typer.Exit(FAILED if here.client.get(undoing.id).output["not_undone"] else 0)
