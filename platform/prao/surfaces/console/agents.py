"""Agents: how each is set up, how it fares, and a form to give it a job."""

from contextlib import suppress

from fastapi import Response
from starlette.datastructures import UploadFile

from prao.agent.definitions import AgentInfo
from prao.base.errors import InvalidInput, NotFound, UnknownAgent, suggest
from prao.base.files import check_file
from prao.client.client import Client
from prao.run.jobs import new_id
from prao.surfaces.console.forms import ABSENT, Field, fields_for
from prao.surfaces.console.plots import plots_of
from prao.surfaces.console.routing import new_router
from prao.surfaces.console.urls import url
from prao.surfaces.console.visits import Admin, Reader, Submitter, Visit

routes = new_router()


@routes.get("/agents")
def agents(visit: Reader) -> Response:
    stats = {each.agent: each for each in visit.client.stats()}
    return visit.page("agents.html", agents=visit.client.agents(), stats=stats)


@routes.get("/agents/{name}")
def agent(visit: Reader, name: str) -> Response:
    info = named(visit.client, name)
    return visit.page(
        "agent.html",
        agent=info,
        stats=next(each for each in visit.client.stats() if each.agent == name),
        plots=plots_of(visit.client.daily_stats(name)),
        calibration=visit.client.memory(name).calibration(),
        backtests=visit.client.backtests(agent=name),
    )


@routes.post("/agents/{name}/pause")
def pause(visit: Admin, name: str) -> Response:
    visit.client.pause(name, by=visit.token.name)
    return visit.redirect(url("agents", name))


@routes.post("/agents/{name}/resume")
def resume(visit: Admin, name: str) -> Response:
    visit.client.resume(name)
    return visit.redirect(url("agents", name))


@routes.get("/agents/{name}/job")
def job_form(visit: Submitter, name: str) -> Response:
    info = named(visit.client, name)
    # The key makes a second click on the button harmless.
    return visit.page("job.html", agent=info, fields=_fields(info), key=f"console:{new_id()}")


@routes.post("/agents/{name}/job")
def submit(visit: Submitter, name: str) -> Response:
    files = _uploads(visit)
    data = _fields(named(visit.client, name)).read(visit.form, also={"files": list(files)} if files else None)
    run = visit.client.submit(
        name,
        visit.text("text"),
        data=None if data is ABSENT else data,
        subject=visit.text("subject").strip() or None,
        key=visit.text("key") or None,
        files=files,
    )
    return visit.redirect(url("runs", run.id))


def named(client: Client, name: str) -> AgentInfo:
    known = {each.name: each for each in client.agents()}
    if name not in known:
        with suppress(UnknownAgent):
            if client.agent_state(name).retired:
                raise NotFound(f"{name} has been retired, and takes no jobs. Its runs are still listed.")
        raise UnknownAgent(f'There is no agent "{name}". {suggest(name, known)}')
    return known[name]


def _fields(info: AgentInfo) -> Field:
    schema = {"type": "object"} | (info.config.get("input_schema") or {})
    fields = fields_for(schema, "Data")
    fields.required = bool(fields.parts)
    fields.parts = [part for part in fields.parts if part.key != "files"]  # the uploads fill it in
    return fields


def _uploads(visit: Visit) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for upload in visit.form.getlist("files"):
        if isinstance(upload, UploadFile) and upload.filename:
            if upload.filename in files:
                raise InvalidInput(f"Two files are called {upload.filename}. Rename one.")
            check_file(upload.filename, upload.size or 0)
            files[upload.filename] = upload.file.read()
    return files
