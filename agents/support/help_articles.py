"""Searching the documents that a person has loaded into an agent's memory."""

from prao import InvalidInput, NothingFound, ToolContext, ToolError, Unavailable, tool

_SEARCHED, _SHOWN = 50, 3


@tool(effect="read", timeout=120)
def search_help(ctx: ToolContext, question: str) -> list[dict[str, str]]:
    """Find the passages of the help articles that are nearest to a question. Cite one by its `source`."""
    try:
        found = ctx.memory.recall(question, subject=None, limit=_SEARCHED)
    except (InvalidInput, Unavailable) as error:
        raise ToolError(f"The help articles could not be searched. {error}") from None
    # What a run has remembered is no article, whatever its fields say.
    passages = [each for each in found if "source" in each.fields and not each.run_id]
    if not passages:
        raise NothingFound(
            f"No help article was found. Do not guess. `prao memory load {ctx.agent} FOLDER` loads articles."
        )
    return [{"source": str(each.fields["source"]), "text": each.text} for each in passages[:_SHOWN]]
