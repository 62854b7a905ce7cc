"""Stopping an agent and starting it again: pause, resume, retire."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from prao.surfaces.cli import options
from prao.surfaces.cli.terminal import print_json, say

if TYPE_CHECKING:
    from prao.client.controls import AgentState

app = typer.Typer()

Name = Annotated[str, Argument(metavar="AGENT", help="As `prao agents` lists it.")]


@app.command()
def pause(
    agent: Name, by: options.By = None, tenant: options.Tenant = None, json: options.Json = False
) -> None:
    """Stop an agent's runs across the fleet, or one tenant's. Jobs are still accepted, and wait."""
    from prao.surfaces.cli.session import session

    with session(tenant) as here:
        here.publish_agents()
        state = here.client.pause(agent, by=options.who(by))
    whose = f"the tenant {tenant}" if tenant else "all tenants"
    _report(state, f"{agent} is paused for {whose}. No new write begins, and those in flight settle.", json)


@app.command()
def resume(agent: Name, tenant: options.Tenant = None, json: options.Json = False) -> None:
    """Let a paused agent's runs go on, or bring a retired agent back."""
    from prao.surfaces.cli.session import session

    with session(tenant) as here:
        state = here.client.resume(agent)
        if state.live:
            here.say_if_idle("its runs are")
    others = ", ".join(str(each.tenant) for each in state.pauses)
    _report(state, f"{agent} is at work{f', but still paused for: {others}' if others else ''}.", json)


@app.command()
def retire(agent: Name, json: options.Json = False) -> None:
    """Stop an agent's triggers, and refuse new jobs for it. Its live runs go on."""
    from prao.surfaces.cli.session import session

    with session() as here:
        here.publish_agents()
        state = here.client.retire(agent)
    _report(state, f"{agent} is retired: its triggers have stopped, and it takes no new jobs.", json)
    if state.live and not json:
        say(
            "Keep its code deployed until they end, or run `prao cancel --all --all-tenants --agent "
            f"{agent}`."
        )


def _report(state: "AgentState", what: str, json: bool) -> None:
    if json:
        return print_json(state)
    live = ", ".join(f"{count:,} {status}" for status, count in state.live.items())
    return say(what, f" Its live runs: {live}." if live else " It has no live run.")
