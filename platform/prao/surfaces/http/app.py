"""The application that `prao serve` and `prao up` serve."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI

from prao.base.settings import Settings
from prao.surfaces import console
from prao.surfaces.http import (
    backtests,
    bulk,
    escalations,
    events,
    fleet,
    health,
    jobs,
    mcp,
    memory,
    openapi,
    runs,
    traces,
    webhooks,
    writes,
)
from prao.surfaces.http.backend import Backend, Obstacle
from prao.surfaces.http.problems import answer_with_problems


def create_app(settings: Settings, obstacle: Obstacle = lambda: None) -> FastAPI:
    """Routes reach clients and tokens through `backend_of(request)`."""
    backend = Backend(settings, obstacle)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with backend.root:
            yield
            await backend.root.changes.close()

    app = FastAPI(
        title="prao",
        version=version("prao"),
        lifespan=lifespan,
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # it would export paths and errors
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.backend = backend
    answer_with_problems(app)
    for part in (
        jobs,
        runs,
        traces,
        escalations,
        bulk,
        writes,
        events,
        fleet,
        backtests,
        memory,
        mcp,
        health,
        openapi,
    ):
        app.include_router(part.routes)
    app.include_router(webhooks.installed_routes())
    app.include_router(console.routes)
    return app
