"""Taking memory back, by run or by subject."""

from typer import Typer

from prao.surfaces.cli.memory.parts import Subject, show_done
from prao.surfaces.cli.options import Json, OfAgent, RunId, Tenant
from prao.surfaces.cli.session import session

app = Typer()


@app.command()
def forget(run_id: RunId, agent: OfAgent = None, tenant: Tenant = None, as_json: Json = False) -> None:
    """Take back all that one run taught. For a run that has expired, name its agent."""
    with session(tenant) as here:
        if agent is None:
            run = here.client.get(run_id)
            agent, run_id = run.agent, run.id
        here.ensure_worker()
        here.client.memory(agent).forget(run_id=run_id)
    show_done({"agent": agent, "forgotten": run_id}, f"{agent} has forgotten run {run_id}.", as_json)


@app.command()
def erase(subject: Subject, tenant: Tenant = None, as_json: Json = False) -> None:
    """Delete a subject's runs, and all that any agent remembers under it. This cannot be undone."""
    with session(tenant) as here:
        here.ensure_worker()
        here.client.erase(subject=subject)
    show_done({"erased": subject}, f"{subject} is erased.", as_json)
