"""Putting documents, episodes and facts in, and embedding them again."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from prao.memory.records.questions import MOST_RESULTS
from prao.surfaces.cli.memory import files
from prao.surfaces.cli.memory.parts import Agent, opened, show_done
from prao.surfaces.cli.options import Json, Tenant
from prao.surfaces.cli.session import session
from prao.surfaces.wording import counted

app = Typer()

Under = Annotated[str | None, Option("--subject", metavar="TEXT", help="Store it under this subject.")]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="How to read 01/02/2026.")]


@app.command()
def load(
    agent: Agent,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Documents, folders of them, or tables.")],
    subject: Under = None,
    day_first: DayFirst = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Load documents or episodes. A table needs a `text` column. Loading again replaces."""
    read = {
        source: files.episodes(path, day_first)
        if path.suffix.lower() in files.TABLES
        else files.passages(source, path)
        for source, path in files.files_in(paths)
    }
    with opened(agent, tenant) as memory:
        for source, episodes in read.items():
            ids = set(memory.record_many({"subject": subject} | episode for episode in episodes))
            held = memory.recall("", subject=subject, where={"source": source}, limit=MOST_RESULTS)
            memory.remove({one.id for one in held if one.id.startswith(f"{source}#")} - ids, subject=subject)
    count = sum(map(len, read.values()))
    words = f"Loaded {counted(count, 'episode')} from {counted(len(read), 'file')}."
    show_done({"episodes": count, "files": len(read)}, words, as_json)


@app.command()
def load_facts(
    agent: Agent,
    path: Annotated[Path, Argument(metavar="FILE", help="CSV, XLSX, JSON or JSON Lines.")],
    subject: Under = None,
    day_first: DayFirst = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Load a table of facts: entity, predicate, value, and perhaps subject, confidence, at, exclusive."""
    stated = files.facts(path, day_first)
    with opened(agent, tenant) as memory:
        memory.assert_facts({"subject": subject, "source": path.name} | fact for fact in stated)
    show_done({"facts": len(stated)}, f"Loaded {counted(len(stated), 'fact')}.", as_json)


@app.command()
def reembed(as_json: Json = False) -> None:
    """Embed all memory again after a change of PRAO_EMBEDDING_MODEL. If it is cut short, run it again."""
    with session() as here:
        here.ensure_worker()
        done = here.client.reembed()
    counts = f"{counted(done['episodes'], 'episode')} and {counted(done['facts'], 'fact')}"
    show_done(done, f"Embedded {counts} with {done['model']}.", as_json)
