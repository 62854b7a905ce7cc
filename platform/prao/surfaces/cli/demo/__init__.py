"""`prao demo`: four support tickets, on a stack of its own."""

import typer

from prao.surfaces.cli import FAILED

app = typer.Typer()


@app.command()
def demo() -> None:
    """Watch a refund, an approval, the circuit breaker and a killed worker.

    It needs no key, and keeps nothing. With PRAO_MODEL set, the model plans.
    """
    from prao.base.settings import Settings
    from prao.surfaces.cli.demo.scenes import play
    from prao.surfaces.cli.demo.stage import private_stage

    with private_stage(Settings.load_for_worker()) as stage:
        if not play(stage):
            raise typer.Exit(FAILED)
