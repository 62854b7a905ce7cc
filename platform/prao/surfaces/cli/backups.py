"""`prao backup` and `prao restore`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from prao.surfaces.cli import options
from prao.surfaces.cli.terminal import note, print_json, say
from prao.surfaces.wording import counted

if TYPE_CHECKING:
    from prao.runtime.backups import Manifest

app = typer.Typer()

File = Annotated[Path, typer.Argument(metavar="FILE", help="The backup, such as prao.backup.")]
WithoutArchive = Annotated[
    bool, typer.Option("--without-archive", help="Leave the archive out, as when it has backups of its own.")
]
SourceStopped = Annotated[
    bool,
    typer.Option(
        "--source-stopped",
        help="Nothing has run in the source since the backup was taken, so runs may write without asking.",
    ),
]


@app.command()
def backup(file: File, without_archive: WithoutArchive = False, json: options.Json = False) -> None:
    """Write all runs, the inbox, memory, the archive and the data folders to one file.

    It holds every tenant of the namespace. Workers may go on meanwhile.
    """
    from prao.base.settings import Settings
    from prao.runtime.backups import back_up

    manifest = back_up(Settings.load_for_worker(), file, with_archive=not without_archive)
    for name in manifest.left_out:
        note(f"{name} in the data folders is left out: it is no plain file, or its name is not UTF-8.")
    _report(manifest, f"Wrote {file}", json)


@app.command()
def restore(file: File, source_stopped: SourceStopped = False, json: options.Json = False) -> None:
    """Fill an empty installation from a backup. If it is interrupted, run it again.

    Runs that were live ask a person before each write, since the source may have gone on and made it.
    """
    from prao.base.settings import Settings
    from prao.run.views import ENDED
    from prao.runtime import backups

    manifest = backups.restore(Settings.load_for_worker(), file, source_stopped=source_stopped)
    _report(manifest, f"Restored the backup of {manifest.taken_at:%Y-%m-%d %H:%M} UTC", json)
    live = sum(count for status, count in manifest.runs.items() if status not in ENDED)
    if live and not source_stopped:
        note(
            f"The source may have taken its {counted(live, 'live run')} further. Here, each write that is "
            "still to be made will first be a question in `prao inbox`."
        )


def _report(manifest: "Manifest", done: str, json: bool) -> None:
    if json:
        print_json(manifest.model_dump(exclude={"sha256", "files"}) | {"files": len(manifest.files)})
        return
    counts = {
        "run": sum(manifest.runs.values()),
        "episode": manifest.memory["episodes"],
        "fact": manifest.memory["facts"],
        "file": len(manifest.files),
    }
    if manifest.archived is not None:
        counts["archived run"] = manifest.archived
    say(f"{done}: {', '.join(counted(count, noun) for noun, count in counts.items())}.")
