"""Who is at the console. A route asks for one of these, and the rights are those of the API."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from starlette.datastructures import FormData

from prao.base.errors import Unavailable
from prao.client.serving import ServingClient
from prao.store.scheduling.pauses import Pause
from prao.store.tokens import Right, Token, roles_with
from prao.surfaces.console import routing
from prao.surfaces.console.posted import proof_of, read_form, text_in
from prao.surfaces.console.rendering import render
from prao.surfaces.console.urls import Scope, scope
from prao.surfaces.http.backend import backend_of

SESSION_COOKIE = "prao_session"


@dataclass
class Visit:
    request: Request
    token: Token
    client: ServingClient
    """Within the visitor's tenant."""
    may_cross: bool = False
    """An admin with no tenant, who did not choose one when logging in."""
    all_tenants: bool = False
    """Lists cross tenants. `client` is then within the tenant of the run or the escalation in view."""
    form: FormData = field(default_factory=FormData)

    @property
    def lister(self) -> ServingClient:
        """For lists and bulk actions, which are also to be given `all_tenants`."""
        return backend_of(self.request).root if self.all_tenants else self.client

    @cached_property
    def tenants(self) -> list[str]:
        return backend_of(self.request).root.tenants() if self.may_cross else []

    def of(self, tenant: str | None) -> str | None:
        """What a link to something of this tenant's must carry."""
        return tenant if self.all_tenants else None

    def pauses_of(self, agent: str) -> list[Pause]:
        """Those that hold up the tenant in view and, for an admin with none, those of single tenants too."""
        tenant, sees_all = self.client.tenant, self.token.may("admin")
        return [
            each for each in self._pauses if each.covers(agent, tenant) or (each.agent == agent and sees_all)
        ]

    @cached_property
    def _pauses(self) -> list[Pause]:
        return self.client.pauses()

    def turn_to(self, tenant: str | None) -> None:
        if self.all_tenants:
            self.client = backend_of(self.request).client(tenant)
            scope.set(Scope(of=tenant))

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

    def fragment(self, target: str, template: str, **context: Any) -> Response:
        """In answer to a form: it takes the place of all that is in `target`."""
        response = self.page(template, **context)
        response.headers.update({"HX-Retarget": target, "HX-Reswap": "innerHTML"})
        return response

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
    if session.tenant or not token.may("admin"):
        return Visit(request, token, backend.client(session.tenant))
    chosen, of = (request.query_params.get(name) or None for name in ("tenant", "of"))
    ids = request.path_params
    if not (chosen or of):  # a link from a notice, or from the terminal
        of = backend.root.tenant_that_has(ids.get("run_id"), ids.get("escalation_id"))
    return Visit(request, token, backend.client(chosen or of), may_cross=True, all_tenants=not chosen)


def _needs(right: Right) -> Any:
    async def admit(request: Request) -> AsyncIterator[Visit]:
        visit = request.state.visit = await asyncio.to_thread(_visit_of, request)
        own = visit.client.tenant if visit.may_cross else None
        scope.set(Scope(of=own) if visit.all_tenants else Scope(tenant=own))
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
