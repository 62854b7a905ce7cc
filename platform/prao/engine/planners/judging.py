"""One question to a model, with an answer that is checked in code."""

from contextlib import suppress
from typing import Any

from prao.agent.config import DEFAULT_CONTEXT
from prao.base.errors import InvalidInput, ToolError
from prao.base.schemas import schema_mismatch, wrapped
from prao.base.values import MIB, as_text, checked, leaves, shortened
from prao.engine.prompting import media
from prao.engine.prompting.wording import json_in, prompt_file, quoted, sections
from prao.run.chat import ChatMessage, Prompt, Reply
from prao.run.directives import Judge
from prao.store.runs.workspace import Workspace

MAX_INPUT = 100_000


def judging_prompt(space: Workspace, judge: Judge) -> Prompt:
    run, agent = space.run, space.agent
    parts = [
        ("Decisions already made", [decision.line() for decision in run.decisions]),
        ("Guidance from a person", [quoted(note, 4_000) for note in run.guidance]),
        ("Input", [] if judge.input is None else [quoted(judge.input, MAX_INPUT)]),
        ("Question", [quoted(judge.question, 8_000)]),
        ("The answer must fit this schema", [quoted(judge.answer_schema, 8_000)]),
    ]
    system = prompt_file("judge.md").format(name=agent.name, instructions=agent.instructions).strip()
    # The model is shown the images and PDFs that the input names.
    names = sorted(set(leaves(judge.input)).intersection(space.run_data.files()))
    shown, about = media.to_show(
        space, names, (agent.limits.context or DEFAULT_CONTEXT) // 2, rereadable=False
    )
    mask = space.settings.mask
    user = mask(sections([*parts, ("Files", about)]))
    messages = [media.with_content(space, ChatMessage(role="user", text=user, media=shown))] if shown else []
    schema = wrapped("answer", judge.answer_schema)
    return Prompt(system=mask(system), user=user, messages=messages, answer_schema=schema)


def read_answer(reply: Reply, judge: Judge) -> Any:
    """Models do not all keep to the wrapping that they were asked for. Raises ToolError."""
    if reply.cut_off:
        raise ToolError("The model's answer was cut off at its token limit. Ask for less at once.")
    text = reply.text.strip()
    readings: list[Any] = [request.args for request in reply.requests]
    with suppress(ValueError, InvalidInput):
        readings.append(checked(json_in(text), "The answer", MIB))
    inner = [next(iter(each.values())) for each in readings if isinstance(each, dict) and len(each) == 1]
    asked_for = [each["answer"] for each in readings if isinstance(each, dict) and set(each) == {"answer"}]
    spelt = [
        choice
        for choice in judge.choices or []
        if as_text(choice).casefold() == text.strip(".\"'").casefold()
    ]
    candidates = [*asked_for, *readings, *inner, *spelt, *([text] if text else [])]
    for candidate in candidates:
        if not schema_mismatch(candidate, judge.answer_schema, "answer"):
            return candidate
    fault = schema_mismatch(candidates[0], judge.answer_schema, "answer") if candidates else "it was empty"
    raise ToolError(f"The model's answer, {shortened(text, 200)!r}, does not fit: {fault}.")
