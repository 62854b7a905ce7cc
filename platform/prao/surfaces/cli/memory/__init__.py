"""`prao memory`: search, load, review and forget."""

from typer import Typer

from prao.surfaces.cli.memory import forgetting, loading, reviewing, searching

app = Typer(name="memory", no_args_is_help=True, help="Search, load, review and forget what agents know.")

for _group in (searching, loading, reviewing, forgetting):
    app.add_typer(_group.app)
