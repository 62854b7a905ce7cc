"""Questions: for a person, or for a model and, with none, a person after all."""

from collections.abc import Sequence

from prao.domain.calls import Pending
from prao.domain.directives import Ask, Judge
from prao.domain.schemas import Schema, definitions_in
from prao.domain.transitions import Next
from prao.domain.values import shortened
from prao.loop import exits
from prao.loop.consulting import consult
from prao.loop.turn import Turn
from prao.planners.judging import judging_prompt, read_answer


def ask(turn: Turn, asked: Ask) -> Next:
    need = f"It asks: {shortened(asked.question, 600)}"
    return exits.ask(
        turn, "question", need, question=asked.question, choices=asked.choices, answer_schema=asked.schema
    )


def judge_by_model(turn: Turn, pending: Pending, judge: Judge) -> Next | None:
    reply = consult(turn, judging_prompt(turn, judge), "final" if judge.final else "judge")
    if isinstance(reply, Next):
        return reply
    turn.conclude(pending, "done", read_answer(reply, judge), from_model=True)
    return None


def judge_by_person(turn: Turn, judges: Sequence[Judge], first: Pending) -> Next:
    """One question for a whole `for_each`, answered with a list."""
    if first.item is None:
        return ask(turn, Ask(_with_input(judges[0], 20_000), judges[0].choices, judges[0].schema))
    items = "\n".join(f"{number}. {_with_input(judge, 2_000)}" for number, judge in enumerate(judges, 1))
    schemas = [judge.answer_schema for judge in judges]
    each: Schema = (
        {"items": schemas[0]} if all(schema == schemas[0] for schema in schemas) else {"prefixItems": schemas}
    )
    schema: Schema = {"type": "array", "minItems": len(judges), "maxItems": len(judges), **each}
    schema |= definitions_in(schemas[0])
    return ask(
        turn,
        Ask(f"Answer with a list of {len(judges)} values, one for each of these:\n{items}", None, schema),
    )


def _with_input(judge: Judge, limit: int) -> str:
    return judge.question if judge.input is None else f"{judge.question}\n{shortened(judge.input, limit)}"
