"""Looking over what an agent has learned, and correcting it."""

from typing import Annotated

from typer import Argument, Option, Typer

from prao.base.errors import InvalidInput, NotFound
from prao.memory.records.procedures import Procedure
from prao.surfaces.cli.memory.parts import Agent, Subject, opened, show_done, show_list
from prao.surfaces.cli.options import Json, Tenant
from prao.surfaces.cli.outputs import show_value
from prao.surfaces.cli.terminal import print_json

app = Typer()

Id = Annotated[str, Argument(metavar="ID", help="As `prao memory procedures` lists it.")]


@app.command()
def procedures(
    agent: Agent,
    id: Annotated[str | None, Argument(metavar="[ID]", help="Show this one in full.")] = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """List procedures and learned plans, or read one."""
    with opened(agent, tenant, stores=False) as memory:
        found = {one.id: one for one in memory.procedures(retired=True)}
    if id is None:
        show_list(list(found.values()), ["id", "status", "confidence", "origin", "subject", "name"], as_json)
    elif id not in found:
        raise NotFound(f'{agent} has no procedure "{id}". `prao memory procedures {agent}` lists them.')
    elif as_json:
        print_json(found[id])
    else:
        show_value({"status": found[id].status} | found[id].model_dump(mode="json", exclude_defaults=True))


@app.command()
def accept(
    agent: Agent,
    id: Id,
    all_subjects: Annotated[bool, Option("--all-subjects", help="Use it beyond its own subject.")] = False,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Put a procedure or a learned plan in force, validated as of today."""
    with opened(agent, tenant, stores=False) as memory:
        _reviewed(
            memory.review_procedure(id, "accept_for_all_subjects" if all_subjects else "accept"), as_json
        )


@app.command()
def retire(agent: Agent, id: Id, tenant: Tenant = None, as_json: Json = False) -> None:
    """Stop using a procedure or a learned plan. It is not learned again."""
    with opened(agent, tenant, stores=False) as memory:
        _reviewed(memory.review_procedure(id, "retire"), as_json)


def _reviewed(procedure: Procedure, as_json: bool) -> None:
    show_done(procedure, f'"{procedure.name}" is {procedure.status}.', as_json)


@app.command()
def decisions(agent: Agent, subject: Subject, tenant: Tenant = None, as_json: Json = False) -> None:
    """The rulings that stand for a subject."""
    with opened(agent, tenant, stores=False) as memory:
        show_list(memory.decisions(subject), ["key", "ruling", "reason", "run_id"], as_json)


@app.command()
def calibration(agent: Agent, tenant: Tenant = None, as_json: Json = False) -> None:
    """Stated confidences against what came true."""
    with opened(agent, tenant, stores=False) as memory:
        show_list(memory.calibration(), ["strategy", "count", "stated", "measured", "brier"], as_json)


@app.command()
def learned(
    agent: Agent,
    name: Annotated[str, Argument(metavar="LIST", help="Its name, as the agent's README gives it.")],
    add: Annotated[list[str] | None, Option(metavar="VALUE", help="Learn this. May be repeated.")] = None,
    remove: Annotated[
        list[str] | None, Option(metavar="VALUE", help="Unlearn this. May be repeated.")
    ] = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Show or correct a learned list."""
    with opened(agent, tenant, stores=False) as memory:
        values = memory.learned(name)
        for value in remove or []:
            values.remove(value)
        if refused := [value for value in add or [] if not values.add(value)]:
            raise InvalidInput(f"The rails of {name} refuse {', '.join(refused)}.")
        show_list(values.entries(), ["value", "subject", "run_id"], as_json)
