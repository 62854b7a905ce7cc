"""Folding the meta tools' directives into the step."""

from collections.abc import Sequence
from typing import Any

from prao.domain import directives
from prao.domain.decisions import decided
from prao.domain.errors import InvalidInput, ToolError
from prao.domain.schemas import Schema
from prao.domain.transitions import Next
from prao.domain.values import as_json
from prao.loop import course, exits, questions, teamwork, waiting
from prao.loop.calling import Ready
from prao.loop.turn import Turn
from prao.planners.rereading import read_again

_NOTES = 6_000


def follow(turn: Turn, calls: Sequence[Ready]) -> Next | None:
    """More than one call means the repetitions of a `delegate` or a `judge`."""
    given: list[tuple[Ready, Any]] = []
    for call in calls:
        try:
            given.append((call, call.tool.function(**call.args.values)))
        except ToolError as error:
            turn.conclude(call.pending, "failed", error=str(error))
    match given:
        case []:
            return None
        case [(_, directives.Delegate()), *_]:
            return teamwork.delegate(turn, [(call.pending, each) for call, each in given])
        case [(_, directives.Judge()), *_] if not turn.model:
            return questions.judge_by_person(turn, [each for _, each in given], given[0][0].pending)
    call, directive = given[0]
    try:
        return _follow_one(turn, call, directive)
    except (ToolError, InvalidInput) as error:
        turn.conclude(call.pending, "failed", error=str(error))
        return None


def _follow_one(turn: Turn, call: Ready, directive: directives.Directive) -> Next | None:
    run, pending = turn.run, call.pending
    result: Any = None
    files: list[str] = []
    if isinstance(directive, directives.Judge | directives.Ask) and pending.by_model:
        _refuse_patterns(directive.schema)
    match directive:
        case directives.Wait():
            return waiting.wait(turn, pending, directive)
        case directives.Judge():
            return questions.judge_by_model(turn, pending, directive)
        case directives.Ask():
            return questions.ask(turn, directive)
        case directives.Finish(output=output):
            return course.finish(turn, output)
        case directives.HandOver(summary=summary, reply=reply):
            run.batch, run.diverged, run.reply = [], True, reply or run.reply
            run.setbacks = [f"The job was handed to a person: {summary}"]
            return exits.hand_over(
                turn, "handoff", f"It hands the job over: {summary.rstrip('.')}.", reply=reply
            )
        case directives.Emit():
            result = teamwork.emit(turn, pending, directive)
        case directives.Decide():
            _decide(turn, directive)
        case directives.Note(text=text):
            if sum(map(len, [*run.notes, text])) > _NOTES:
                raise ToolError(
                    f"The notes are full (the limit is {_NOTES:,} characters). Go on with what you have."
                )
            run.notes.append(text)
        case directives.ReadResult():
            result, files = read_again(turn, directive.call, directive.offset)
        case directives.SetThreshold(threshold=threshold):
            low, high = turn.agent.perceive.allowed
            if not low <= threshold <= high:
                raise ToolError(f"The threshold must stay between {low:g} and {high:g} (perceive.bounds).")
            turn.changes.threshold = threshold
    turn.conclude(
        pending, "done", result, from_model=isinstance(directive, directives.ReadResult), files=files
    )
    return None


def _refuse_patterns(schema: Schema | None) -> None:
    """Matching holds the GIL, so a pattern that a model wrote could stop every thread in the worker."""
    if any(keyword in as_json(schema) for keyword in ('"pattern":"', '"patternProperties":')):
        raise ToolError("A schema of yours may hold no `pattern`. Describe the form in the question.")


def _decide(turn: Turn, directive: directives.Decide) -> None:
    run = turn.run
    new = directive.decision.model_copy(update={"run_id": run.id, "untrusted": run.tainted})
    before = run.decisions
    run.decisions = decided(before, new, overrule=directive.overrule, merges=directive.merges)
    if run.decisions is not before:
        turn.changes.decisions |= {each.key: None for each in before if each not in run.decisions} | {
            new.key: new
        }
