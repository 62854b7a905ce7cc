"""The tools by which a model or a playbook writes to the agent's memory, and searches it."""

from typing import Annotated, Any

from pydantic import Field

from prao.agent.tool_context import ToolContext
from prao.agent.tools import tool
from prao.base.errors import InvalidInput, ToolError, Unavailable
from prao.base.values import shortened


def _require_on(ctx: ToolContext) -> None:
    if not ctx.memory.is_on:
        raise ToolError(f"{ctx.agent} has `memory: false`. Remove that from its agent.yaml to use memory.")


@tool(effect="read", kind="meta")
def remember(
    ctx: ToolContext,
    text: str | None = None,
    outcome: str | bool | None = None,
    fields: dict[str, Any] | None = None,
    entity: str | None = None,
    predicate: str | None = None,
    value: Any = None,
    exclusive: bool = False,
    confidence: Annotated[float, Field(ge=0, le=1)] = 1.0,
) -> dict[str, bool]:
    """Keep something for later runs. For what happened, give `text`, and perhaps `outcome` and `fields`.

    For a fact, give `entity`, `predicate` and `value`; `exclusive` replaces the predicate's older values.
    """
    stated = [part is not None for part in (entity, predicate, value)]
    if any(stated) != all(stated) or not (text or all(stated)):
        raise ToolError("Nothing was kept. Give `text`, or all of `entity`, `predicate` and `value`.")
    _require_on(ctx)
    try:
        if text:
            ctx.memory.record(text, outcome=outcome, fields=fields)
        if entity is not None and predicate is not None:
            ctx.memory.assert_fact(entity, predicate, value, exclusive=exclusive, confidence=confidence)
    except InvalidInput as error:
        raise ToolError(str(error)) from None
    return {"remembered": True}


@tool(effect="read", kind="meta", timeout=120)
def recall(
    ctx: ToolContext,
    query: str,
    where: dict[str, Any] | None = None,
    since: str | None = None,
    limit: Annotated[int, Field(ge=1, le=50)] = 10,
) -> dict[str, list[dict[str, Any]]]:
    """Search memory for episodes and facts. `where` (field values) and `since` (as 30d) narrow episodes."""
    _require_on(ctx)
    try:
        episodes = ctx.memory.recall(query, where=where, since=since, limit=limit)
        facts = ctx.memory.facts(query=query, hops=2, limit=limit)
    except InvalidInput as error:
        raise ToolError(str(error)) from None
    except Unavailable as error:
        raise ToolError(f"Memory is unavailable, which does not mean that it is empty. {error}") from None
    of_episodes = {"id", "at", "outcome", "fields", "score", "untrusted"}
    of_facts = {"entity", "predicate", "value", "confidence", "stale", "at", "untrusted"}
    return {
        "episodes": [
            {"text": shortened(one.text, 4_000), **one.model_dump(mode="json", include=of_episodes)}
            for one in episodes
        ],
        "facts": [one.model_dump(mode="json", include=of_facts) for one in facts],
    }


@tool(effect="read", kind="meta")
def learn_procedure(ctx: ToolContext, name: str, triggers: list[str], steps: list[str]) -> dict[str, str]:
    """Keep a way of working, to be shown in later runs that one of its triggers matches.

    A trigger is a few words that must all be in the signal, or a pattern such as `src/auth/*`.
    """
    _require_on(ctx)
    try:
        return {"id": ctx.memory.learn_procedure(name, triggers=triggers, steps=steps)}
    except InvalidInput as error:
        raise ToolError(str(error)) from None
