"""Reading episodes and facts, and scoring recall."""

from pathlib import Path
from statistics import mean
from typing import Annotated, Any

from typer import Argument, Option, Typer

from prao.base.values import parse_json
from prao.memory.api.memory import Memory
from prao.memory.records.questions import MOST_RESULTS
from prao.surfaces.cli.memory import files
from prao.surfaces.cli.memory.parts import Agent, opened, show_done, show_list
from prao.surfaces.cli.options import Json, Tenant
from prao.surfaces.cli.reading import json_object
from prao.surfaces.wording import counted

app = Typer()

Reading = Annotated[str | None, Option("--subject", metavar="TEXT", help="Read as a run about this subject.")]
Where = Annotated[
    str | None, Option(metavar="JSON", help='Only episodes with these fields: {"region": "eu"}.')
]
Most = Annotated[int, Option(min=1, max=MOST_RESULTS, metavar="N", help="At most so many.")]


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
    with opened(agent, tenant) as memory:
        found = memory.recall(query, subject=subject, where=fields, since=since, limit=limit)
    show_list(found, ["score", "id", "at", "outcome", "text"], as_json)


@app.command()
def facts(
    agent: Agent,
    entity: Annotated[str | None, Argument(metavar="[ENTITY]", help="Under any of its spellings.")] = None,
    query: Annotated[str | None, Option(metavar="TEXT", help="Find facts by meaning.")] = None,
    hops: Most = 1,
    as_of: Annotated[str | None, Option(metavar="TIME", help="What held then.")] = None,
    subject: Reading = None,
    limit: Most = 100,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Look facts up."""
    with opened(agent, tenant) as memory:
        found = memory.facts(entity, subject=subject, query=query, hops=hops, as_of=as_of, limit=limit)
    show_list(found, ["entity", "predicate", "value", "confidence", "stale", "source"], as_json)


@app.command()
def rates(
    agent: Agent,
    by: Annotated[str, Argument(metavar="FIELD", help="To group the episodes by.")],
    outcome: Annotated[str, Argument(metavar="OUTCOME", help="The one to count.")],
    where: Where = None,
    last: Annotated[int | None, Option(min=1, metavar="N", help="Count only the latest so many.")] = None,
    subject: Reading = None,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """For each value of a field, how often its episodes had an outcome."""
    fields = json_object(where, "--where") if where else None
    wanted = parse_json(outcome) if outcome in ("true", "false") else outcome
    with opened(agent, tenant) as memory:
        found = memory.rates(by, outcome=wanted, where=fields, last=last, subject=subject)
    show_list(found, ["value", "count", "rate"], as_json)


@app.command()
def score(
    agent: Agent,
    path: Annotated[Path, Argument(metavar="FILE", help="The questions.")],
    limit: Most = 10,
    tenant: Tenant = None,
    as_json: Json = False,
) -> None:
    """Score recall on CSV or JSON with `question` and `expected`: episodes' ids, or documents' names."""
    asked = files.questions(path)
    with opened(agent, tenant) as memory:
        results = [_scored(memory, *one, limit) for one in asked]
    means = {name: round(mean(one[name] for one in results), 4) for name in ("recall", "reciprocal_rank")}
    missed = [one for one in results if one["missed"]]
    if missed and not as_json:
        show_list(missed, ["recall", "question", "missed"], as_json)
    words = f"recall@{limit} {means['recall']:.3f}, mean reciprocal rank {means['reciprocal_rank']:.3f}"
    summary = {"questions": len(results), "limit": limit, **means, "misses": missed}
    show_done(summary, f"{words}, over {counted(len(results), 'question')}.", as_json)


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
