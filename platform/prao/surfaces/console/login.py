"""Logging in with a token, and out."""

import asyncio
import re
import secrets

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

from prao.base.errors import InvalidInput
from prao.run.signals import check_label
from prao.store.sessions import LIFETIME
from prao.surfaces.console.posted import proof_of, read_form, text_in
from prao.surfaces.console.rendering import render
from prao.surfaces.console.routing import new_router, redirect
from prao.surfaces.console.visits import SESSION_COOKIE, Reader, before_login
from prao.surfaces.http.backend import Backend, backend_of

routes = new_router()

_VISITOR_COOKIE = "prao_visitor"
"""Guards the login form, as the session's cookie guards the others."""
_OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


@routes.get("/login")
def form(request: Request, next: str = "") -> Response:
    return _form(request, next)


@routes.post("/login")
async def log_in(request: Request, next: str = "") -> Response:
    posted = await read_form(request, request.cookies.get(_VISITOR_COOKIE, ""))
    text, tenant = text_in(posted, "token").strip(), text_in(posted, "tenant").strip()
    try:
        with before_login():
            session_id = await asyncio.to_thread(_open_session, backend_of(request), text, tenant or None)
    except InvalidInput as error:
        return _form(request, next, str(error))
    response = redirect(request, next if _OWN_PATH.fullmatch(next) else "/")
    _set_cookie(request, response, SESSION_COOKIE, session_id)
    return response


@routes.post("/logout")
def log_out(visit: Reader) -> Response:
    visit.client.sessions.close(visit.session_id)
    response = visit.redirect("/login")
    response.delete_cookie(SESSION_COOKIE)
    return response


def _open_session(backend: Backend, text: str, tenant: str | None) -> str:
    check_label(tenant, "The tenant")
    if not (token := backend.identify(text)):
        raise InvalidInput("That token is unknown, or has been revoked.")
    if not token.may("read"):
        raise InvalidInput(f"A token with the role {token.role} is for a service. Ask for one of your own.")
    if tenant and not token.may_enter(tenant):
        raise InvalidInput("Only an admin token with no tenant may choose one. Leave the tenant empty.")
    return backend.root.sessions.open(text, tenant or token.tenant)


def _form(request: Request, next: str, problem: str = "") -> Response:
    visitor = request.cookies.get(_VISITOR_COOKIE, "")
    visitor = visitor if re.fullmatch("[0-9a-f]{32}", visitor) else secrets.token_hex(16)
    page = render("login.html", visit=None, csrf=proof_of(visitor), next=next, problem=problem)
    response = HTMLResponse(page, 403 if problem else 200)
    _set_cookie(request, response, _VISITOR_COOKIE, visitor)
    return response


def _set_cookie(request: Request, response: Response, name: str, value: str) -> None:
    # Lax, so that a link in a chat message opens the escalation without another login.
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, LIFETIME, httponly=True, samesite="lax", secure=secure)
