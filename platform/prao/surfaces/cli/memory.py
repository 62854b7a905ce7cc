"""`prao memory`: search, load, review and forget."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean
from typing import Annotated, Any

from pydantic_core import to_jsonable_python
from typer import Argument, Option, Typer

from prao.domain.errors import InvalidInput, NotFound
from prao.domain.memory import Memory
from prao.domain.memory_questions import MOST_RESULTS
from prao.domain.procedures import Procedure
from prao.surfaces.cli import memory_files
from prao.surfaces.cli.options import Json, OfAgent, RunId, Tenant
from prao.surfaces.cli.outputs import show_value
from prao.surfaces.cli.reading import json_object, parse_json
from prao.surfaces.cli.session import session
from prao.surfaces.cli.terminal import counted, one_line, print_json, say, table

app = Typer(name="memory", no_args_is_help=True, help="Search, load, review and forget what agents know.")

Agent = Annotated[str, Argument(metavar="AGENT")]
Id = Annotated[str, Argument(metavar="ID", help="As `prao memory procedures` lists it.")]
Reading = Annotated[str | None, Option("--subject", metavar="TEXT", help="Read as a run about this subject.")]
Under = Annotated[str | None, Option("--subject", metavar="TEXT", help="Store it under this subject.")]
Where = Annotated[
    str | None, Option(metavar="JSON", help='Only episodes with these fields: {"region": "eu"}.')
]
Most = Annotated[int, Option(min=1, max=MOST_RESULTS, metavar="N")]


@contextmanager
def _memory(agent: str, tenant: str | None, *, stores: bool = True) -> Iterator[Memory]:
    """Episodes and facts need a worker that holds the `stores`. The rest is in Redis."""
    with session(tenant) as here:
        here.definition(agent)
        if stores:
            here.ensure_worker()
        yield here.client.memory(agent)


def _list(found: list[Any], columns: list[str], as_json: bool) -> None:
    if as_json:
        print_json(found)
    elif found:
        table(columns, ([_cell(record[name]) for name in columns] for record in to_jsonable_python(found)))
    else:
        say("Nothing found.")


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.2f}" if isinstance(value, float) else one_line(str(value), 200)


def _done(result: Any, words: str, as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        say(words)


@app.command()
def search(
    agent: Agent,
    query: Annotated[str, Argument(metavar="[QUERY]", help="Without one, the newest.")] = "",
    subject: Reading = None,
    where: Where = None,
    since: Annotated[str | None, Option(metavar="TIME", help="A time, or a duration such as 30d.")] = None,
    limit: Most = 10,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Recall episodes and loaded documents."""
    fields = json_object(where, "--where") if where else None
    with _memory(agent, tenant) as memory:
        found = memory.recall(query, subject=subject, where=fields, since=since, limit=limit)
    _list(found, ["score", "id", "at", "outcome", "text"], as_json)


@app.command()
def facts(
    agent: Agent,
    entity: Annotated[str | None, Argument(metavar="[ENTITY]")] = None,
    query: Annotated[str | None, Option(metavar="TEXT", help="Find facts by meaning.")] = None,
    hops: Most = 1,
    as_of: Annotated[str | None, Option(metavar="TIME", help="What held then.")] = None,
    subject: Reading = None,
    limit: Most = 100,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Look facts up."""
    with _memory(agent, tenant) as memory:
        found = memory.facts(entity, subject=subject, query=query, hops=hops, as_of=as_of, limit=limit)
    _list(found, ["entity", "predicate", "value", "confidence", "stale", "source"], as_json)


@app.command()
def rates(
    agent: Agent,
    by: Annotated[str, Argument(metavar="FIELD")],
    outcome: Annotated[str, Argument(metavar="OUTCOME")],
    where: Where = None,
    last: Annotated[int | None, Option(min=1, metavar="N", help="Count only the latest so many.")] = None,
    subject: Reading = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """For each value of a field, how often its episodes had an outcome."""
    fields = json_object(where, "--where") if where else None
    wanted = parse_json(outcome) if outcome in ("true", "false") else outcome
    with _memory(agent, tenant) as memory:
        found = memory.rates(by, outcome=wanted, where=fields, last=last, subject=subject)
    _list(found, ["value", "count", "rate"], as_json)


@app.command()
def load(
    agent: Agent,
    paths: Annotated[list[Path], Argument(metavar="PATH...")],
    subject: Under = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Load documents, or episodes from CSV or JSON with a `text` column. Loading again replaces."""
    read = {
        source: memory_files.episodes(path)
        if path.suffix.lower() in memory_files.TABLES
        else memory_files.passages(source, path)
        for source, path in memory_files.files_in(paths)
    }
    with _memory(agent, tenant) as memory:
        for source, episodes in read.items():
            ids = set(memory.record_many({"subject": subject} | episode for episode in episodes))
            held = memory.recall("", subject=subject, where={"source": source}, limit=MOST_RESULTS)
            memory.remove({one.id for one in held if one.id.startswith(f"{source}#")} - ids, subject=subject)
    count = sum(map(len, read.values()))
    words = f"Loaded {counted(count, 'episode')} from {counted(len(read), 'file')}."
    _done({"episodes": count, "files": len(read)}, words, as_json)


@app.command()
def load_facts(
    agent: Agent,
    path: Annotated[Path, Argument(metavar="FILE")],
    subject: Under = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Load CSV or JSON with entity, predicate, value, and perhaps subject, confidence, at, exclusive."""
    stated = memory_files.records(path, ["entity", "predicate", "value"])
    with _memory(agent, tenant) as memory:
        memory.assert_facts({"subject": subject, "source": path.name} | fact for fact in stated)
    _done({"facts": len(stated)}, f"Loaded {counted(len(stated), 'fact')}.", as_json)


@app.command()
def score(
    agent: Agent,
    path: Annotated[Path, Argument(metavar="FILE")],
    limit: Most = 10,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Score recall on CSV or JSON with `question` and `expected`: episodes' ids, or documents' names."""
    asked = memory_files.questions(path)
    with _memory(agent, tenant) as memory:
        results = [_scored(memory, *one, limit) for one in asked]
    means = {name: round(mean(one[name] for one in results), 4) for name in ("recall", "reciprocal_rank")}
    missed = [one for one in results if one["missed"]]
    if missed and not as_json:
        _list(missed, ["recall", "question", "missed"], as_json)
    words = f"recall@{limit} {means['recall']:.3f}, mean reciprocal rank {means['reciprocal_rank']:.3f}"
    summary = {"questions": len(results), "limit": limit, **means, "misses": missed}
    _done(summary, f"{words}, over {counted(len(results), 'question')}.", as_json)


def _scored(
    memory: Memory, question: str, expected: set[str], subject: str | None, limit: int
) -> dict[str, Any]:
    found = memory.recall(question, subject=subject, limit=limit)
    hits = [expected & {one.id, one.id.rpartition("#")[0]} for one in found]
    missed = expected.difference(*hits)
    return {
        "question": question,
        "recall": 1 - len(missed) / len(expected),
        "reciprocal_rank": next((1 / rank for rank, hit in enumerate(hits, 1) if hit), 0.0),
        "missed": sorted(missed),
    }


@app.command()
def procedures(
    agent: Agent,
    id: Annotated[str | None, Argument(metavar="[ID]", help="Show this one in full.")] = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """List procedures and learned plans, or read one."""
    with _memory(agent, tenant, stores=False) as memory:
        found = {one.id: one for one in memory.procedures(retired=True)}
    if id is None:
        _list(list(found.values()), ["id", "status", "confidence", "origin", "subject", "name"], as_json)
    elif id not in found:
        raise NotFound(f'{agent} has no procedure "{id}". `prao memory procedures {agent}` lists them.')
    elif as_json:
        print_json(found[id])
    else:
        show_value({"status": found[id].status} | found[id].model_dump(mode="json", exclude_defaults=True))


@app.command()
def accept(
    agent: Agent,
    id: Id,
    all_subjects: Annotated[bool, Option("--all-subjects", help="Use it beyond its own subject.")] = False,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Put a procedure or a learned plan in force, validated as of today."""
    with _memory(agent, tenant, stores=False) as memory:
        _reviewed(
            memory.review_procedure(id, "accept_for_all_subjects" if all_subjects else "accept"), as_json
        )


@app.command()
def retire(agent: Agent, id: Id, tenant: Tenant = None, as_json: Json = False) -> None:
    """Stop using a procedure or a learned plan. It is not learned again."""
    with _memory(agent, tenant, stores=False) as memory:
        _reviewed(memory.review_procedure(id, "retire"), as_json)


def _reviewed(procedure: Procedure, as_json: bool) -> None:
    _done(procedure, f'"{procedure.name}" is {procedure.status}.', as_json)


@app.command()
def decisions(
    agent: Agent,
    subject: Annotated[str, Argument(metavar="SUBJECT")],
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """The rulings that stand for a subject."""
    with _memory(agent, tenant, stores=False) as memory:
        _list(memory.decisions(subject), ["key", "ruling", "reason", "run_id"], as_json)


@app.command()
def calibration(agent: Agent, tenant: Tenant = None, as_json: Json = False) -> None:
    """Stated confidences against what came true."""
    with _memory(agent, tenant, stores=False) as memory:
        _list(memory.calibration(), ["strategy", "count", "stated", "measured", "brier"], as_json)


@app.command()
def learned(
    agent: Agent,
    name: Annotated[str, Argument(metavar="LIST")],
    add: Annotated[list[str] | None, Option(metavar="VALUE")] = None,
    remove: Annotated[list[str] | None, Option(metavar="VALUE")] = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Show or correct a learned list."""
    with _memory(agent, tenant, stores=False) as memory:
        values = memory.learned(name)
        for value in remove or []:
            values.remove(value)
        if refused := [value for value in add or [] if not values.add(value)]:
            raise InvalidInput(f"The rails of {name} refuse {', '.join(refused)}.")
        _list(values.entries(), ["value", "subject", "run_id"], as_json)


@app.command()
def forget(run_id: RunId, agent: OfAgent = None, tenant: Tenant = None, as_json: Json = False) -> None:
    """Take back all that one run taught. For a run that has expired, name its agent."""
    with session(tenant) as here:
        if agent is None:
            run = here.client.get(run_id)
            agent, run_id = run.agent, run.id
        here.ensure_worker()
        here.client.memory(agent).forget(run_id=run_id)
    _done({"agent": agent, "forgotten": run_id}, f"{agent} has forgotten run {run_id}.", as_json)


@app.command()
def erase(
    subject: Annotated[str, Argument(metavar="SUBJECT")], tenant: Tenant = None, as_json: Json = False
) -> None:
    """Delete a subject's runs, and all that any agent remembers under it. This cannot be undone."""
    with session(tenant) as here:
        here.ensure_worker()
        here.client.erase(subject=subject)
    _done({"erased": subject}, f"{subject} is erased.", as_json)


@app.command()
def reembed(as_json: Json = False) -> None:
    """Embed all memory again after a change of PRAO_EMBEDDING_MODEL. If it is cut short, run it again."""
    with session() as here:
        here.ensure_worker()
        done = here.client.reembed()
    counts = f"{counted(done['episodes'], 'episode')} and {counted(done['facts'], 'fact')}"
    _done(done, f"Embedded {counts} with {done['model']}.", as_json)
