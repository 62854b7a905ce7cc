"""Tokens for the API and the console."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from prao.store.tokens import ADMIN, Role, Token
from prao.surfaces.cli import options
from prao.surfaces.cli.terminal import note, print_json, say, table

if TYPE_CHECKING:
    from prao.client.serving import ServingClient

app = typer.Typer()
_token = typer.Typer()
app.add_typer(_token, name="token")

Name = Annotated[
    str, Argument(metavar="NAME", help="Whose it is. What it resolves is resolved by this name.")
]


@_token.callback(invoke_without_command=True)
def admin(context: typer.Context, json: options.Json = False) -> None:
    """Print the admin token, or make, list and revoke others for the API and the console."""
    from prao.base.settings import Settings
    from prao.runtime.embedded.home import admin_token

    if context.invoked_subcommand:
        return
    text = admin_token(Settings.load())
    if json:
        print_json({"name": ADMIN.name, "role": ADMIN.role, "tenant": None, "token": text})
    else:
        say(text)


@_token.command()
def create(
    name: Name,
    role: Annotated[Role, Option(help="What it may do.")],
    tenant: Annotated[str | None, Option(metavar="NAME", help="Confine it to this tenant.")] = None,
    subject: Annotated[
        str | None, Option(metavar="TEXT", help="With --role mcp: the subject of its jobs.")
    ] = None,
    agent: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="With --role mcp: offer only this agent. May be repeated."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Make a token, and print it."""
    with _client() as client:
        text = client.tokens.create(name, role, tenant, subject=subject, agents=agent or ())
    if json:
        print_json({"name": name, "role": role, "tenant": tenant, "token": text})
    else:
        say(text)
        note("Keep it now: only its hash is stored.")


@_token.command("list")
def list_tokens(json: options.Json = False) -> None:
    """List the tokens, bar the admin token."""
    with _client() as client:
        tokens = client.tokens.all()
    if json:
        print_json(tokens)
    elif tokens:
        rows = ((each.name, _role(each), each.tenant or "", f"{each.created_at:%Y-%m-%d}") for each in tokens)
        table(("name", "role", "tenant", "made"), rows)
    else:
        say("There are none. Make one with `prao token create NAME --role ROLE`.")


def _role(token: Token) -> str:
    agents = f" on {', '.join(token.agents)}" if token.agents else ""
    return f"{token.role}{agents}" + (f" for {token.subject}" if token.subject else "")


@_token.command()
def revoke(name: Name) -> None:
    """Refuse a token from now on."""
    with _client() as client:
        client.tokens.revoke(name)
    say(f"{name} is revoked.")


@_token.command()
def callback_secret(tenant: options.Tenant = None, json: options.Json = False) -> None:
    """Print the secret that signs what is posted to a callback_url."""
    with _client() as client:
        secret = client.within(tenant).callback_secret()
    if json:
        print_json({"tenant": tenant, "secret": secret})
    else:
        say(secret)


@contextmanager
def _client() -> Iterator["ServingClient"]:
    from prao.base.settings import Settings
    from prao.client.serving import ServingClient
    from prao.runtime.embedded.temporary import attached

    with attached(Settings.load(), worker=False) as settings, ServingClient(settings=settings) as client:
        yield client
