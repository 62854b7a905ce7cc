"""The escalation queue: inbox, resolve."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from prao.base.errors import InvalidInput
from prao.surfaces.cli import options
from prao.surfaces.cli.terminal import note, print_json, say

if TYPE_CHECKING:
    from prao.run.escalations import Escalation

app = typer.Typer()


@app.command()
def inbox(
    agent: options.OfAgent = None,
    run: Annotated[str | None, Option(metavar="ID", help="Only this run's.")] = None,
    reason: options.OfReason = None,
    search: options.Search = None,
    since: options.Since = None,
    until: options.Until = None,
    status: Annotated[
        str, Option(metavar="NAME", help="open, or for the history: closed, resolved, expired or withdrawn.")
    ] = "open",
    limit: options.Limit = None,
    tenant: options.Tenant = None,
    all_tenants: options.AllTenants = False,
    json: options.Json = False,
) -> None:
    """List or search what needs a person, most pressing first."""
    from prao.surfaces.cli.session import session
    from prao.surfaces.cli.views import show_closed_escalation, show_escalation

    filters: dict[str, Any] = {
        "agent": agent,
        "reason": reason,
        "search": search,
        "since": since,
        "until": until,
    }
    narrowed = any(filters.values()) or status != "open"
    filters |= {"status": status, "all_tenants": all_tenants}
    with session(tenant) as here:
        found, more = options.first(here.client.escalations(run_id=run, **filters), limit, json)
        total = f", {here.client.count_escalations(**filters):,} in all" if more and not run else ""
    if json:
        print_json(found)
    elif not found:
        say("No escalations match." if narrowed else "Nothing needs a person.")
    else:
        for escalation in found:
            if escalation.status == "open":
                show_escalation(escalation, escalation.tenant)
            else:
                show_closed_escalation(escalation)
            say()
    if more:
        note(f"There are more{total}: --limit 0 lists all.")


@app.command()
def resolve(
    escalation_id: Annotated[
        str | None, Argument(metavar="[ID]", help="The escalation's id, as `prao inbox` lists it.")
    ] = None,
    action: Annotated[
        str | None,
        Argument(
            metavar="ACTION",
            help="approve, reject, answer, happened, did_not_happen, retry, finish or abort.",
        ),
    ] = None,
    remark: Annotated[
        str | None, Option("--note", metavar="TEXT", help="Why it is rejected, or guidance for a retry.")
    ] = None,
    args: Annotated[
        str | None, Option(metavar="JSON|@FILE", help="With approve: the arguments to change.")
    ] = None,
    value: Annotated[
        str | None, Option(metavar="TEXT|JSON", help="The answer, the call's result, or the run's output.")
    ] = None,
    revision: Annotated[
        int | None,
        Option(metavar="N", help="With approve: refuse if it has been edited since this revision."),
    ] = None,
    by: options.By = None,
    follow: options.Follow = None,
    timeout: options.Timeout = None,
    every: options.All = False,
    agent: options.OfAgent = None,
    reason: options.OfReason = None,
    search: options.Search = None,
    since: options.Since = None,
    until: options.Until = None,
    yes: options.Yes = False,
    tenant: options.Tenant = None,
    all_tenants: options.AllTenants = False,
    json: options.Json = False,
) -> None:
    """Answer an escalation, or all that match, so that its run goes on."""
    from prao.surfaces.cli import bulk
    from prao.surfaces.cli.following import carry_on, patience
    from prao.surfaces.cli.reading import json_object
    from prao.surfaces.cli.session import session

    if every and action is None:
        escalation_id, action = None, escalation_id
    if action is None:
        raise InvalidInput("Give an action, as in `prao resolve ID approve` or `prao resolve --all approve`.")
    filters: dict[str, Any] = {"agent": agent, "reason": reason, "search": search}
    filters |= {"since": since, "until": until, "all_tenants": all_tenants}
    escalation_id = bulk.one_or_all(escalation_id, every, filters, "an escalation's id")
    if escalation_id is None:
        if args is not None:
            raise InvalidInput(
                "--args changes one call, so it does not go with --all. Resolve each by its id."
            )
        with session(tenant) as here:
            first = next(
                (each for each in here.client.escalations(**filters) if action in each.actions), None
            )
            answer = _value(value, first) if value is not None and first else value
            preview = here.client.preview_resolve(action, note=remark, value=answer, **filters)
            bulk.confirm(here, preview, yes=yes, json=json, by=options.who(by))
        return
    limit = patience(timeout)
    edits = None if args is None else json_object(args, "--args")
    with session(tenant) as here:
        client = here.client
        escalation = client.escalation(escalation_id)
        seen = len(list(client.trace(escalation.run_id)))
        answer = None if value is None else _value(value, escalation)
        given: dict[str, Any] = {"note": remark, "args": edits, "value": answer, "revision": revision}
        escalation = client.resolve(escalation.id, action, by=options.who(by), **given)
        if escalation.status == "open":
            say(f"Counted: it has {escalation.tally}. Someone else must approve it too.", aside=json)
            if json:
                print_json(escalation)
            return
        say(f"Resolved with {action}.", aside=json)
        if escalation.parked_runs:  # it is about many runs, so there is none to follow
            if json:
                print_json(client.escalation(escalation.id))
            outcome = "cancels them" if action == "abort" else "tries them again"
            note(f"The next worker that looks at the waiting runs of {escalation.agent} {outcome}.")
            here.say_if_idle("the answer is")
            return
        status = carry_on(here, escalation.run_id, follow, json=json, after=seen, limit=limit)
    raise typer.Exit(0 if action == "abort" else status)


def _value(given: str, escalation: "Escalation") -> Any:
    """Text where the question takes that very text, so that `--value 007` stays 007. Otherwise JSON."""
    from prao.base.schemas import schema_mismatch
    from prao.base.values import parse_json

    if escalation.choices:
        if given in escalation.choices:
            return given
    elif (escalation.schema or escalation.reason == "question") and not schema_mismatch(
        given, escalation.schema, ""
    ):
        return given
    try:
        return parse_json(given)
    except ValueError as error:
        if given.lstrip().startswith(("{", "[")):
            raise InvalidInput(f"--value is not valid JSON: {error}.") from None
        return given
