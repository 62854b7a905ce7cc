"""`prao doctor`."""

import typer

from prao.surfaces.cli import FAILED, options
from prao.surfaces.cli.terminal import print_json, say, table

app = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "failed": "bold red"}


@app.command()
def doctor(json: options.Json = False) -> None:
    """Print the settings in force, and try each service.

    A configured model is sent one short prompt. Exits with 1 if anything failed.
    """
    import sys
    from contextlib import redirect_stdout

    from prao.base.settings import Settings
    from prao.base.values import as_text
    from prao.runtime.doctor import examine, settings_in_force

    settings = Settings.load_for_worker()
    in_force = settings_in_force(settings)
    if not json:
        table(
            ["", ""],
            ([name, as_text(value) if value else ("not set", "dim")] for name, value in in_force.items()),
        )
        say()
    with redirect_stdout(sys.stderr):  # a tools.py may print as it loads
        findings = list(examine(settings))
    healthy = all(finding.status != "failed" for finding in findings)
    if json:
        print_json({"ok": healthy, "settings": in_force, "checks": findings})
    else:
        rows = (((each.status, _COLOURS[each.status]), each.service, each.detail) for each in findings)
        table(["", "", ""], rows, whole=2)
    raise typer.Exit(0 if healthy else FAILED)
