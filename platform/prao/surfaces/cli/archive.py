"""`prao writes` and `prao archive`."""

import sys
from typing import Annotated, Literal

import typer
from typer import Option

from prao.surfaces.cli import options
from prao.surfaces.cli.terminal import say
from prao.surfaces.wording import counted, harmless

app = typer.Typer()
_archive = typer.Typer(no_args_is_help=True, help="Look after the archive of ended runs.")
app.add_typer(_archive, name="archive")


@app.command()
def writes(
    format: Annotated[Literal["csv", "jsonl"], Option(help="CSV for a spreadsheet, or JSON Lines.")] = "csv",
    agent: options.OfAgent = None,
    subject: options.OfSubject = None,
    since: options.Since = None,
    until: options.Until = None,
    tenant: options.Tenant = None,
    all_tenants: options.AllTenants = False,
    json: Annotated[bool, Option("--json", help="The same as --format jsonl.")] = False,
) -> None:
    """Export every write, with who or what allowed it, to standard output."""
    from prao.surfaces.cli.session import session
    from prao.surfaces.exports import exported

    with session(tenant) as here:
        found = here.client.writes(
            agent=agent, subject=subject, since=since, until=until, all_tenants=all_tenants
        )
        for piece in exported(found, "jsonl" if json else format):
            sys.stdout.buffer.write(
                harmless(piece.decode("utf-8-sig")).encode() if sys.stdout.isatty() else piece
            )
            sys.stdout.buffer.flush()


@_archive.command()
def detach() -> None:
    """Forget the archive, so that runs expire without being copied, or go to another.

    It deletes nothing from the archive. A worker that has PRAO_ARCHIVE_URL attaches that one at once.
    """
    from prao.surfaces.cli.session import session

    with session() as here:
        link = here.client._store.archive
        attached, waiting = link.is_attached(), link.detach()
    if not attached:
        say("This installation has no archive.")
    else:
        lost = f" It had not yet taken {counted(waiting, 'run')}." if waiting else ""
        say(f"The archive is detached.{lost} A worker with PRAO_ARCHIVE_URL will attach that one.")
