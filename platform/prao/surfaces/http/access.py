"""Who is calling, and whether they may. A route asks for one of these, before it reads any body."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException
from fastapi.security import HTTPBearer
from starlette.requests import HTTPConnection

from prao.base.errors import InvalidInput, Unavailable
from prao.client.serving import ServingClient
from prao.store.tokens import Right, Token, roles_with
from prao.surfaces.http.backend import backend_of

TENANT_HEADER = "Prao-Tenant"
ALL_TENANTS = "*"


@dataclass(frozen=True)
class Caller:
    token: Token
    client: ServingClient
    """Within the caller's tenant."""
    all_tenants: bool = False
    """An admin has asked to cross tenants."""


class _Needs(HTTPBearer):
    def __init__(self, right: Right, *, may_cross: bool = False) -> None:
        super().__init__(scheme_name="token", description="PRAO_API_TOKEN, or one from `prao token create`.")
        self._right, self._may_cross = right, may_cross

    async def __call__(self, request: HTTPConnection) -> Any:
        token = await _token_of(request)
        if not token.may(self._right):
            roles = " or ".join(roles_with(self._right))
            raise HTTPException(403, f"This token has the role {token.role}. Use one with the role {roles}.")
        tenant = _tenant_of(request, token)
        if tenant != ALL_TENANTS or token.tenant == ALL_TENANTS:
            return Caller(token, backend_of(request).client(tenant))
        if not self._may_cross:
            raise InvalidInput(
                f"`{TENANT_HEADER}: *` is for lists of runs and escalations, and for bulk actions. "
                "For this route, name one tenant."
            )
        return Caller(token, backend_of(request).client(None), all_tenants=True)


async def _token_of(request: HTTPConnection) -> Token:
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    advice = "Send `Authorization: Bearer TOKEN`. `prao token create` makes one."
    if scheme.lower() == "bearer":
        try:
            if token := await backend_of(request).recognise(text.strip()):
                return token
        except Unavailable as error:  # its message says where Redis is, which is not for strangers
            raise Unavailable("Tokens cannot be checked now. Try again soon.") from error
        advice = "This token is unknown, or has been revoked. `prao token create` makes a new one."
    raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})


def _tenant_of(request: HTTPConnection, token: Token) -> str | None:
    asked = request.headers.get(TENANT_HEADER, "").encode("latin-1").decode(errors="replace")
    if asked and not token.may_enter(asked):
        raise HTTPException(403, f"Only an admin token with no tenant may choose one. Drop {TENANT_HEADER}.")
    return asked or token.tenant


Follower = Annotated[Caller, Depends(_Needs("follow"))]
Reader = Annotated[Caller, Depends(_Needs("read"))]
Submitter = Annotated[Caller, Depends(_Needs("submit"))]
Steerer = Annotated[Caller, Depends(_Needs("steer"))]
Approver = Annotated[Caller, Depends(_Needs("approve"))]
Admin = Annotated[Caller, Depends(_Needs("admin"))]
Lister = Annotated[Caller, Depends(_Needs("read", may_cross=True))]
BulkActor = Annotated[Caller, Depends(_Needs("approve", may_cross=True))]
"""A bulk action lists what it finds, so the right to steer a run that one knows of is not enough."""
McpCaller = Annotated[Caller, Depends(_Needs("mcp"))]
