"""The stylesheet and the scripts, which the login page needs too."""

from fastapi import Request, Response
from starlette.staticfiles import StaticFiles

from prao.surfaces.console.routing import new_router

routes = new_router()

_files = StaticFiles(packages=[(__package__, "static")])


@routes.get("/static/{path:path}")
async def asset(request: Request, path: str) -> Response:
    response = await _files.get_response(path, request.scope)
    response.headers["Cache-Control"] = "no-cache"  # kept, but checked, so that an upgrade shows at once
    return response
