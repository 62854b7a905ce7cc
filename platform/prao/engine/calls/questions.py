"""Questions: for a person, or for a model and, with none, a person after all."""

from collections.abc import Sequence

from prao.base.schemas import Schema, definitions_in
from prao.base.values import shortened
from prao.engine import exits
from prao.engine.model_calls import consult
from prao.engine.planners.judging import judging_prompt, read_answer
from prao.engine.step_context import StepContext
from prao.run.calls import Pending
from prao.run.directives import Ask, Judge
from prao.run.transitions import Next


def ask(context: StepContext, asked: Ask) -> Next:
    need = f"It asks: {shortened(asked.question, 600)}"
    return exits.ask(
        context, "question", need, question=asked.question, choices=asked.choices, answer_schema=asked.schema
    )


def judge_by_model(context: StepContext, pending: Pending, judge: Judge) -> Next | None:
    reply = consult(context, judging_prompt(context, judge), "final" if judge.final else "judge")
    if isinstance(reply, Next):
        return reply
    context.record_outcome(pending, "done", read_answer(reply, judge), from_model=True)
    return None


def judge_by_person(context: StepContext, judges: Sequence[Judge], first: Pending) -> Next:
    """One question for a whole `for_each`, answered with a list."""
    if first.item is None:
        return ask(context, Ask(_with_input(judges[0], 20_000), judges[0].choices, judges[0].schema))
    items = "\n".join(f"{number}. {_with_input(judge, 2_000)}" for number, judge in enumerate(judges, 1))
    schemas = [judge.answer_schema for judge in judges]
    each: Schema = (
        {"items": schemas[0]} if all(schema == schemas[0] for schema in schemas) else {"prefixItems": schemas}
    )
    schema: Schema = {"type": "array", "minItems": len(judges), "maxItems": len(judges), **each}
    schema |= definitions_in(schemas[0])
    return ask(
        context,
        Ask(f"Answer with a list of {len(judges)} values, one for each of these:\n{items}", None, schema),
    )


def _with_input(judge: Judge, limit: int) -> str:
    return judge.question if judge.input is None else f"{judge.question}\n{shortened(judge.input, limit)}"
