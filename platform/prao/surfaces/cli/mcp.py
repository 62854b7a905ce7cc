"""`prao mcp`."""

import threading
from typing import Annotated

import typer
from typer import Option

from prao.surfaces.cli import options

app = typer.Typer()


@app.command()
def mcp(
    agent: Annotated[
        list[str] | None, Option(metavar="NAME", help="Offer only this agent. May be repeated.")
    ] = None,
    subject: Annotated[str | None, Option(metavar="TEXT", help="The subject of every job.")] = None,
    tenant: options.Tenant = None,
) -> None:
    """Offer the agents as tools to an MCP client, over standard input and output.

    If no stack is up, one is started for as long as the client stays.
    """
    from prao.base.event_loops import run_on_loop
    from prao.client.serving import ServingClient
    from prao.run.signals import check_label
    from prao.runtime import logs
    from prao.surfaces.cli.session import session
    from prao.surfaces.mcp.server import AgentServer
    from prao.surfaces.mcp.transports import over_stdio

    check_label(subject, "The subject")
    with session(tenant) as opened, ServingClient(settings=opened.settings, tenant=tenant) as client:
        logs.set_up(opened.settings)
        for name in agent or ():
            opened.definition(name)  # so that a wrong name is told now, and is no missing tool later
        one_at_a_time, has_worker = threading.Lock(), False

        def prepare(name: str) -> None:
            """The worker starts with the first job, so that the client is not kept waiting as it connects."""
            nonlocal has_worker
            with one_at_a_time:
                opened.definition(name)
                if not (has_worker and client.workers()):
                    opened.ensure_worker()
                    has_worker = True

        server = AgentServer(client, opened.agents, only=agent or (), subject=subject, prepare=prepare)
        # On a thread, so that a signal ends us: the SDK's read of standard input cannot be interrupted.
        run_on_loop("mcp", over_stdio(server))
