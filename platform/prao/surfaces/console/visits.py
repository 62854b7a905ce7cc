"""Who is at the console. A route asks for one of these, and the rights are those of the API."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from starlette.datastructures import FormData

from prao.base.errors import Unavailable
from prao.client.serving import ServingClient
from prao.store.tokens import Right, Token, roles_with
from prao.surfaces.console import routing
from prao.surfaces.console.posted import proof_of, read_form, text_in
from prao.surfaces.console.rendering import render
from prao.surfaces.http.backend import backend_of

SESSION_COOKIE = "prao_session"


@dataclass
class Visit:
    request: Request
    token: Token
    client: ServingClient
    """Within the visitor's tenant."""
    form: FormData = field(default_factory=FormData)

    @property
    def session_id(self) -> str:
        return self.request.cookies[SESSION_COOKIE]

    @property
    def csrf(self) -> str:
        return proof_of(self.session_id)

    @property
    def flower_url(self) -> str | None:
        """Flower shows every tenant's tasks, and takes only the admin token."""
        return (
            None if self.token.tenant or not self.token.may("admin") else backend_of(self.request).flower_url
        )

    def text(self, name: str) -> str:
        return text_in(self.form, name)

    def page(self, template: str, **context: Any) -> Response:
        return HTMLResponse(render(template, visit=self, **context))

    def redirect(self, to: str) -> Response:
        return routing.redirect(self.request, to)


@contextmanager
def before_login() -> Iterator[None]:
    try:
        yield
    except Unavailable as error:  # its message says where Redis is, which is not for strangers
        raise Unavailable("Logins cannot be checked now. Try again soon.") from error


def _visit_of(request: Request) -> Visit:
    backend, session_id = backend_of(request), request.cookies.get(SESSION_COOKIE)
    with before_login():
        session = backend.root.sessions.find(session_id) if session_id else None
        token = backend.holder_of(session.token_digest) if session else None
    if not (session and token):
        raise routing.NotLoggedIn
    return Visit(request, token, backend.client(session.tenant))


def _needs(right: Right) -> Any:
    async def admit(request: Request) -> AsyncIterator[Visit]:
        visit = request.state.visit = await asyncio.to_thread(_visit_of, request)
        if not visit.token.may(right):
            roles = " or ".join(roles_with(right))
            raise HTTPException(403, f"Your token has the role {visit.token.role}, and this needs {roles}.")
        if request.method == "POST":
            visit.form = await read_form(request, visit.session_id, uploads=right == "submit")
        try:
            yield visit
        finally:
            await visit.form.close()

    return Depends(admit)


Reader = Annotated[Visit, _needs("read")]
Submitter = Annotated[Visit, _needs("submit")]
Steerer = Annotated[Visit, _needs("steer")]
Approver = Annotated[Visit, _needs("approve")]
Admin = Annotated[Visit, _needs("admin")]
