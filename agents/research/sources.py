"""Finding sources for a question, and reading them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Annotated, Any

from pydantic import Field

from prao import NothingFound, ToolContext, ToolError, tool
from prao.connectors.documents import read_each
from prao.connectors.web.tools import fetch_page
from prao.kit import Record, fingerprint

from .engines import has_engine, search_web
from .library import Library, best_documents, text_of
from .relevance import excerpt, passages_of
from .trust import Distrusted, is_address, source_key

_EXCERPT = 8_000
_IN_ONE_RESULT = 7_000
"""A model that calls read_source itself is shown only the start of a longer result."""
_FILES_PASSED_ON = 10
_FAULTS_SHOWN = 5

Words = Annotated[str, Field(pattern=r"\w", max_length=2_000)]


class Question(Record):
    question: Words
    query: str | None = None


@tool(effect="read", kind="analysis", timeout=300)
def plan_research(
    ctx: ToolContext, questions: list[Question | Words] | None = None, most: Annotated[int, Field(ge=1)] = 5
) -> dict[str, Any]:
    """Make a job for a child run out of each question, or else out of each one in this job's text.

    Each job takes along those passages of this job's files that bear on it.
    """
    names = ctx.signal.data.get("files") or []
    given = questions or [
        each for each in re.split(r"(?<=[?\uff1f])\s+", ctx.signal.text) if re.search(r"\w", each)
    ]
    if not given:
        raise ToolError(f'There is no question. Give it as the job\'s text: prao run {ctx.agent} "…?"')
    elsewhere = ctx.settings.get("documents") or has_engine(ctx.settings)
    if not (names or elsewhere):
        raise ToolError(
            "There is nowhere to search. Attach documents with --file, or set documents (a folder), "
            "searxng_url or brave_key."
        )
    asked = [(each, None) if isinstance(each, str) else (each.question, each.query) for each in given]
    queries = {" ".join(question.split()): query or question for question, query in asked}
    texts, unread = read_each(ctx, names, text_of, need_one=not elsewhere)
    shelf = {name: passages_of(text) for name, text in texts.items()}
    jobs = []
    for question, query in islice(queries.items(), most):
        both = f"{question} {query}"
        best = best_documents(both, shelf)[:_FILES_PASSED_ON]
        excerpts = {name: excerpt(both, shelf[name], _EXCERPT) for name in best}
        jobs.append({"text": question, "data": {"search_for": query, "excerpts": excerpts}})
    left_out = [f"Not looked into, as most_questions is {most}: {each}" for each in list(queries)[most:]]
    return {"agent": ctx.agent, "jobs": jobs, "caveats": [*unread.values(), *left_out]}


@tool(effect="read", timeout=300)
def search_sources(
    ctx: ToolContext, query: Words, most: Annotated[int, Field(ge=1, le=20)] = 4
) -> dict[str, Any]:
    """Search the web and the documents, as far as they are connected. Unreliable sources are left out."""
    library, distrusted = Library(ctx), Distrusted(ctx)
    places: list[Iterable[str]] = [best_documents(query, library.shelf()), search_web(query, ctx.settings)]
    in_turn = chain.from_iterable(zip_longest(*(_citable(found, distrusted) for found in places)))
    sources = list(islice(filter(None, in_turn), most))
    caveats = library.unreadable[:_FAULTS_SHOWN]
    if (more := len(library.unreadable) - _FAULTS_SHOWN) > 0:
        caveats.append(f"{more} more documents could not be read.")
    if not sources:
        advice = f'No source that may be cited was found for "{query}". Try other words, or add documents.'
        raise NothingFound(" ".join([advice, *caveats]))
    return {"sources": sources, "caveats": caveats}


def _citable(found: Iterable[str], distrusted: Distrusted) -> Iterator[str]:
    seen = set()
    for source in found:
        if source not in distrusted and (key := source_key(source)) not in seen:
            seen.add(key)
            yield source


@tool(effect="read", timeout=120, retries=1)
def read_source(ctx: ToolContext, source: str, query: Words) -> dict[str, str]:
    """Read a page or a document that search_sources found, and give the passages that bear on `query`.

    Its text is kept with the run, and citations are checked against that. Cite the `source` in the result.
    """
    distrusted = Distrusted(ctx)
    _require_citable(source, distrusted)
    if is_address(source):
        page = fetch_page(ctx, source)
        source, title, text = page["url"], page["title"], page["text"].replace("\n", "\n\n")
        _require_citable(source, distrusted)  # a redirect may have led there
    else:
        title, text = "", Library(ctx).read(source)
    ctx.attach(kept_as(source), text)
    size = _EXCERPT if "search_for" in ctx.signal.data else _IN_ONE_RESULT
    return {"source": source, "title": title, "text": excerpt(query, passages_of(text), size, gap="[…]")}


def kept_as(source: str) -> str:
    return f"source-{fingerprint(source)}.txt"


def _require_citable(source: str, distrusted: Distrusted) -> None:
    if source in distrusted:
        raise ToolError(f"{source} has been judged unreliable, and is never cited. Use another source.")
