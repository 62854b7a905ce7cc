"""Folding the meta tools' directives into the step."""

from collections.abc import Sequence
from typing import Any

from prao.base.errors import InvalidInput, PlaybookError, ToolError
from prao.base.schemas import Schema
from prao.base.values import as_json
from prao.engine import exits, replanning
from prao.engine.calls import delegation, questions, waits
from prao.engine.calls.invocation import ValidCall
from prao.engine.planners import solving
from prao.engine.planners.executions import Raised
from prao.engine.prompting.rereading import read_again
from prao.engine.step_context import StepContext
from prao.run import directives
from prao.run.decisions import decided
from prao.run.transitions import Next

_NOTES = 6_000


def follow(context: StepContext, calls: Sequence[ValidCall]) -> Next | None:
    """More than one call means the repetitions of a `delegate` or a `judge`."""
    given: list[tuple[ValidCall, Any]] = []
    for call in calls:
        try:
            given.append((call, call.tool.function(**call.args.values)))
        except ToolError as error:
            context.record_outcome(call.pending, "failed", error=str(error))
    match given:
        case []:
            return None
        case [(_, directives.Delegate()), *_]:
            return delegation.delegate(context, [(call.pending, each) for call, each in given])
        case [(_, directives.Judge()), *_] if not context.model:
            return questions.judge_by_person(context, [each for _, each in given], given[0][0].pending)
    call, directive = given[0]
    try:
        return _follow_one(context, call, directive)
    except (ToolError, InvalidInput) as error:
        context.record_outcome(call.pending, "failed", error=str(error))
        return None


def _follow_one(context: StepContext, call: ValidCall, directive: directives.Directive) -> Next | None:
    run, pending = context.run, call.pending
    result: Any = None
    files: list[str] = []
    if isinstance(directive, directives.Judge | directives.Ask) and pending.by_model:
        _refuse_patterns(directive.schema)
    match directive:
        case directives.Wait():
            return waits.wait(context, pending, directive)
        case directives.Judge():
            return questions.judge_by_model(context, pending, directive)
        case directives.Ask():
            return questions.ask(context, directive)
        case directives.Solve():
            tools = solving.tools_for(context, pending, directive)
            if context.model:
                return solving.begin(context, pending, directive, tools)
            question = directives.Judge(directive.goal, None, directive.schema, directive.input)
            return questions.judge_by_person(context, [question], pending.model_copy(update={"item": None}))
        case directives.Once():
            result = _once(context, call)
        case directives.ReadDecisions():
            result = [each.model_dump(include={"key", "ruling", "reason"}) for each in run.decisions]
        case directives.HandOver(summary=summary) if run.solving:
            return solving.fail(context, f"The model gave up: {summary}")
        case directives.Finish(output=output):
            return replanning.finish(context, output)
        case directives.HandOver(summary=summary, reply=reply):
            run.batch, run.diverged, run.reply = [], True, reply or run.reply
            run.setbacks = [f"The job was handed to a person: {summary}"]
            return exits.hand_over(
                context, "handoff", f"It hands the job over: {summary.rstrip('.')}.", reply=reply
            )
        case directives.Emit():
            result = delegation.emit(context, pending, directive)
        case directives.Decide():
            _decide(context, directive)
        case directives.Note(text=text):
            if sum(map(len, [*run.notes, text])) > _NOTES:
                raise ToolError(
                    f"The notes are full (the limit is {_NOTES:,} characters). Go on with what you have."
                )
            run.notes.append(text)
        case directives.ReadResult():
            result, files = read_again(context, directive.call, directive.offset)
        case directives.SetThreshold(threshold=threshold):
            low, high = context.agent.perceive.allowed
            if not low <= threshold <= high:
                raise ToolError(f"The threshold must stay between {low:g} and {high:g} (perceive.bounds).")
            context.changes.threshold = threshold
    from_model = isinstance(directive, directives.ReadResult | directives.ReadDecisions)
    context.record_outcome(pending, "done", result, from_model=from_model, files=files)
    return None


def _once(context: StepContext, call: ValidCall) -> Any:
    assert call.body
    toolbox = context.services.toolbox
    try:
        stored = context.settings.mask(toolbox.once(context.run.agent, call.args.shown, call.body))
    except Exception as error:
        raise PlaybookError(Raised(error).told) from error
    # Text may have been fetched from anywhere.
    context.run.tainted |= "type" not in stored and not isinstance(stored["value"], int | float | None)
    return stored


def _refuse_patterns(schema: Schema | None) -> None:
    """Matching holds the GIL, so a pattern that a model wrote could stop every thread in the worker."""
    if any(keyword in as_json(schema) for keyword in ('"pattern":"', '"patternProperties":')):
        raise ToolError("A schema of yours may hold no `pattern`. Describe the form in the question.")


def _decide(context: StepContext, directive: directives.Decide) -> None:
    run = context.run
    new = directive.decision.model_copy(update={"run_id": run.id, "untrusted": run.tainted})
    before = run.decisions
    run.decisions = decided(before, new, overrule=directive.overrule, merges=directive.merges)
    if run.decisions is not before:
        context.changes.decisions |= {each.key: None for each in before if each not in run.decisions} | {
            new.key: new
        }
