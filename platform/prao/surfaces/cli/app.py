"""The commands, in the order that `prao --help` lists them."""

from typing import Annotated

import typer

from prao.surfaces.cli import (
    agents,
    archive,
    backtests,
    backups,
    controls,
    demo,
    doctor,
    evals,
    inbox,
    jobs,
    mcp,
    runs,
    servers,
    steering,
    tokens,
)


def _root(*groups: typer.Typer) -> typer.Typer:
    root = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for group in groups:
        root.add_typer(group)
    return root


_later = typer.Typer()


@_later.command(
    add_help_option=False, context_settings={"allow_extra_args": True, "ignore_unknown_options": True}
)
def memory(context: typer.Context) -> None:
    """Search, load, review and forget what agents know."""
    from prao.surfaces.cli import memory  # too slow to load for every other command

    _root(memory.app)(["memory", *context.args], prog_name="prao")


app = _root(
    jobs.app,
    runs.app,
    steering.app,
    controls.app,
    inbox.app,
    agents.app,
    evals.app,
    backtests.app,
    _later,
    servers.app,
    mcp.app,
    tokens.app,
    demo.app,
    doctor.app,
    backups.app,
    archive.app,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"prao {version('prao')}")
        raise typer.Exit


@app.callback()
def prao(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Run AI agents as durable jobs. To begin: `prao agents`, then `prao run AGENT --example`.

    Exit status: 0 done, 1 failed, 2 bad usage or input, 3 a person is needed.
    """
