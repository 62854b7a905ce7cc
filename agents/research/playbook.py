"""The parent splits the question, follows up what its children leave open, and writes. A child reads."""

from contextlib import suppress
from typing import Any

from prao import CallFailed, Flow

from . import answer_schemas

_LOOK_UPS = ("search_sources", "read_source")
_SPLIT = (
    "Split this into at most {most} questions that can each be looked into alone, with a few words to search "
    "for. A simple question stays one."
)
_READ = (
    "What does this source say that helps to answer the question? Does it raise a point that needs another "
    "search? Is it unreliable?"
)
_FOLLOW_UP = (
    "The first searches have left the `leads` open. Search again, with names and terms from what has been "
    "found, and read what turns up. Give the new findings, and what is still open after that."
)
_WRITE = (
    "Answer the question from these findings alone. Each paragraph cites findings by their numbers. End with "
    "a paragraph marked `open` for each thing that the reader needs and the sources do not settle."
)


async def handle(run: Flow, job: dict[str, Any]) -> Any:
    if "search_for" in job:
        return await _look_into(run, run.signal.text, job["search_for"])

    most = run.settings["most_questions"]
    plan = await run.call("plan_research", questions=await _questions(run, job, most), most=most)
    questions = [each["text"] for each in plan["jobs"]]
    children = await run.gather(*(run.call("delegate", agent=plan["agent"], **each) for each in plan["jobs"]))
    found, still_open = await _gather_and_follow_up(run, questions, list(children))

    paragraphs = None
    if run.has_model and found["findings"]:
        given = {"question": run.signal.text or questions, "findings": found["findings"], "open": still_open}
        with suppress(CallFailed):  # the findings are then listed as they are
            paragraphs = await run.judge(_WRITE, given, answer_schemas.PARAGRAPHS, final=True)
    if still_open and not any(each.get("open") for each in paragraphs or []):
        paragraphs = [*(paragraphs or []), *({"text": text, "open": True} for text in still_open)]
    return await run.call(
        "write_cited_answer",
        findings=found["findings"],
        paragraphs=paragraphs,
        refused=found["refused"],
        caveats=plan["caveats"] + found["caveats"],
    )


async def _questions(run: Flow, job: dict[str, Any], most: int) -> Any:
    """With None, the text is split at its question marks."""
    if run.has_model and run.signal.text and "questions" not in job:
        with suppress(CallFailed):
            return await run.judge(_SPLIT.format(most=most), run.signal.text, answer_schemas.QUESTIONS)
    return job.get("questions")


async def _look_into(run: Flow, question: str, query: str) -> Any:
    search = await run.call("search_sources", query=query, most=run.settings["sources_per_question"])
    reads = (run.call("read_source", source=each, query=f"{question} {query}") for each in search["sources"])
    results = await run.gather(*reads, return_exceptions=True)
    pages = [each for each in results if not isinstance(each, Exception)]
    return await run.call(
        "check_citations",
        question=question,
        sources=[page["source"] for page in pages],
        readings=[await _reading(run, question, page) for page in pages] if run.has_model else None,
        caveats=search["caveats"] + [str(each) for each in results if isinstance(each, Exception)],
    )


async def _reading(run: Flow, question: str, page: dict[str, str]) -> Any:
    """One source at a time, so that no page can have another ruled out."""
    with suppress(CallFailed):
        return await run.judge(_READ, {"question": question, "source": page}, answer_schemas.READING)
    return None


async def _gather_and_follow_up(
    run: Flow, questions: list[str], children: list[Any]
) -> tuple[Any, list[str]]:
    """All the findings, numbered, and what a model says is still open."""
    outputs = [child.get("output") or {} for child in children]
    findings = [each for output in outputs for each in output.get("findings", [])]
    leads = [lead for output in outputs for lead in output.get("leads", [])]
    leads += [question for question, one in zip(questions, outputs, strict=True) if not one.get("findings")]
    still_open: list[str] = []
    caveats = []
    if run.has_model and leads:
        try:
            more, still_open = await _follow_up(
                run, {"questions": questions, "findings": findings, "leads": leads}
            )
        except CallFailed as error:
            still_open, caveats = leads, [f"The further search was not finished. {error}"]
        else:
            if more:
                questions = [*questions, "Found by a further search:"]
                children = [*children, {"status": "succeeded", "output": more, "follows_up": True}]
    found = await run.call("gather_findings", questions=questions, children=children)
    return found | {"caveats": found["caveats"] + caveats}, still_open


async def _follow_up(run: Flow, known: dict[str, Any]) -> tuple[Any, list[str]]:
    """The checked findings of a further search, if it has any, and what it leaves open."""
    tools = [name for name in _LOOK_UPS if name in run.tools]
    limits = {"model_calls": 10, "tool_calls": 20}
    # What earlier runs have read cannot be cited, so it is not recalled.
    more = await run.solve(
        _FOLLOW_UP, known, tools=tools, output=answer_schemas.FOLLOW_UP, limits=limits, memory=False
    )
    by_source: dict[str, list[Any]] = {}
    for each in more["findings"]:
        by_source.setdefault(each["source"], []).append(each)
    if not by_source:
        return None, more["open"]
    readings = [{"findings": claims} for claims in by_source.values()]
    question = " ".join(known["questions"])
    checked = await run.call("check_citations", question=question, sources=list(by_source), readings=readings)
    return checked, more["open"]
