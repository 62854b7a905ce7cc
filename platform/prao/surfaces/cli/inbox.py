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
    limit: options.Limit = None,
    tenant: options.Tenant = None,
    json: options.Json = False,
) -> None:
    """List what needs a person, most pressing first."""
    from prao.surfaces.cli.session import session
    from prao.surfaces.cli.views import show_escalation

    with session(tenant) as here:
        found, more = options.first(here.client.escalations(agent=agent, run_id=run), limit, json)
    if json:
        print_json(found)
    elif not found:
        say("Nothing needs a person.")
    else:
        for escalation in found:
            show_escalation(escalation, tenant)
            say()
    if more:
        note("There are more: --limit 0 lists all.")


@app.command()
def resolve(
    escalation_id: Annotated[
        str, Argument(metavar="ID", help="The escalation's id, as `prao inbox` lists it.")
    ],
    action: Annotated[
        str,
        Argument(
            metavar="ACTION",
            help="approve, reject, answer, happened, did_not_happen, retry, finish or abort.",
        ),
    ],
    remark: Annotated[
        str | None, Option("--note", metavar="TEXT", help="Why it is rejected, or guidance for a retry.")
    ] = None,
    args: Annotated[
        str | None, Option(metavar="JSON|@FILE", help="With approve: the arguments to change.")
    ] = None,
    value: Annotated[
        str | None, Option(metavar="TEXT|JSON", help="The answer, the call's result, or the run's output.")
    ] = None,
    by: options.By = None,
    follow: options.Follow = None,
    timeout: options.Timeout = None,
    tenant: options.Tenant = None,
    json: options.Json = False,
) -> None:
    """Answer an escalation, so that its run goes on."""
    from prao.surfaces.cli.following import carry_on, patience
    from prao.surfaces.cli.reading import json_object
    from prao.surfaces.cli.session import session

    limit = patience(timeout)
    edits = None if args is None else json_object(args, "--args")
    with session(tenant) as here:
        client = here.client
        escalation = client.escalation(escalation_id)
        seen = len(list(client.trace(escalation.run_id)))
        answer = None if value is None else _value(value, escalation)
        client.resolve(escalation.id, action, by=options.who(by), note=remark, args=edits, value=answer)
        say(f"Resolved with {action}.", aside=json)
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
