"""/healthz and /readyz, for load balancers and container runtimes."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from prao.base.errors import Unavailable
from prao.surfaces.http.backend import backend_of

routes = APIRouter(tags=["operations"])


class Health(BaseModel):
    status: Literal["ok", "ready", "unavailable"]
    reason: str | None = None


@routes.get("/healthz", response_model_exclude_none=True)
async def healthz() -> Health:
    """The process answers."""
    return Health(status="ok")


@routes.get("/readyz", response_model_exclude_none=True, responses={503: {"model": Health}})
def readyz(request: Request, response: Response) -> Health:
    """Jobs can be taken. If one would be refused, the reason says why."""
    backend = backend_of(request)
    reasons = [backend.root.why_jobs_are_refused()]
    try:
        reasons.append(backend.obstacle())
    except Unavailable:
        reasons = [reasons[0] or "Redis does not answer"]
    reason = "; ".join(filter(None, reasons)) or None
    if reason:
        response.status_code = 503
    return Health(status="unavailable" if reason else "ready", reason=reason)
