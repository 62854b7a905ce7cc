"""Reason: ask a planner what to do next."""

from prao.agent.expressions import ExpressionError, condition_holds, fill
from prao.agent.plans import walk
from prao.base.values import shortened
from prao.engine import exits, replanning
from prao.engine.guards import budget, permission, reuse
from prao.engine.model_calls import consult, prompt_name
from prao.engine.planners import solving
from prao.engine.planners.function import FunctionPlanner
from prao.engine.planners.model import Proposal, read_reply
from prao.engine.prompting.builder import PromptBuilder
from prao.engine.step_context import StepContext
from prao.engine.streaming import void
from prao.memory.api.engine_port import Recollection
from prao.run import undo
from prao.run.decisions import ruling_on
from prao.run.directives import Finish
from prao.run.endings import give_back_quota
from prao.run.state import FlowState
from prao.run.transitions import End, Go, Next
from prao.store.runs.conversations import earlier_ids
from prao.store.runs.decisions import subject_decisions


def reason(context: StepContext) -> Next:
    run = context.run
    if run.unread:
        _read_messages(context)
    _load_decisions(context)
    if run.planner is None:
        _join_conversation(context)
        _choose_planner(context)
    return _ask_model(context) if run.planner == "model" else _follow_written_plan(context)


def _read_messages(context: StepContext) -> None:
    """Whatever was decided since the last write is decided again, now with the message in view."""
    run = context.run
    run.tainted |= any(message.taints for message in run.signal.messages)
    run.messages_read, run.draft = len(run.signal.messages), None
    if run.solving:
        solving.abandon(context)
    run.begin_cycle()
    if run.planner == "model":
        replanning.drop_plan(context, "a new message came")
        if run.transcript and run.transcript.finished:
            void(context, "A new message came before the answer was given.")
    elif not run.diverged:
        give_back_quota(run, context.changes)
        run.rewind()


def _load_decisions(context: StepContext) -> None:
    """At every step, since another run about the same subject may have ruled meanwhile."""
    run = context.run
    if run.signal.subject:
        standing = subject_decisions(context.store.connection, context.keys, run.agent, run.signal.subject)
        own = [each for each in run.decisions if each.run_id == run.id and not ruling_on(standing, each.key)]
        run.decisions = standing + own
        run.tainted |= any(decision.untrusted for decision in standing)


def _join_conversation(context: StepContext) -> None:
    run = context.run
    if context.agent.conversation and run.signal.subject and not run.parent_id:
        timeout = context.services.settings.conversation_timeout
        run.earlier = earlier_ids(context.store.connection, context.keys, run, timeout)


def _choose_planner(context: StepContext) -> None:
    run, playbook = context.run, context.agent.playbook
    run.planner = "model"
    try:
        if playbook and condition_holds(playbook.when, context.scope()):
            run.planner = "playbook"
            if playbook.function:
                run.flow = FlowState.begin(round(context.now, 3), bool(context.model), run.messages_read)
    except ExpressionError as error:
        context.note("skipped", step="playbook", why=str(error))
    if run.planner == "model":
        playbook, writes = context.services.memory.learned_plan(run, context.definition)
        context.changes.memory += writes
        if playbook:
            run.planner, run.plan, run.planned_output = "learned", playbook.steps, playbook.output
    if playbook:
        steps = [playbook.function] if playbook.function else [step.name for step in playbook.steps]
        context.note("planned", planner=run.planner, steps=steps)


def _follow_written_plan(context: StepContext) -> Next:
    run = context.run
    if run.diverged:
        run.diverged = False
        if run.batch:
            reuse.offer_failed_children(context)
            run.batch = [pending.again(run.next_number()) for pending in run.batch]
            return Go("act")
        FunctionPlanner(context).rewind() if run.in_function else run.rewind()
    if follows := replanning.next_calls(context):
        return follows
    if run.planner == "undo":
        failure, report = undo.failure(run), context.store_value("output", undo.report(run))
        return End("reason", "failed" if failure else "succeeded", failure, report)
    playbook = context.agent.playbook
    template = playbook.output if playbook and run.planner == "playbook" else run.planned_output
    try:
        return replanning.finish(context, fill(template, context.scope()))
    except ExpressionError as error:
        return replanning.diverge(context, f"In the plan's output, {error}.")


def _ask_model(context: StepContext) -> Next:
    run = context.run
    if not context.model:
        return exits.hand_over(
            context, "no_model", "It needs a model to plan, and none is set: set PRAO_MODEL."
        )
    replanning.drop_plan(context, "all its steps were taken")
    if run.solving and not run.solving.model_calls:
        return solving.fail(context, "The model had no result when the solve's model calls were used up.")
    memory = Recollection()
    if not run.solving or context.solve_arguments().get("memory", True):
        memory, writes = context.services.memory.recollect(run, context.definition, context.now)
        context.changes.memory += writes
    if memory.trace or memory.unavailable:
        about = {"unavailable": memory.unavailable, "untrusted": memory.untrusted or None}
        context.note("recalled", **about | memory.trace)
    if episodes := memory.trace.get("episodes"):
        context.changes.counts["recalls"] += 1
        context.changes.counts["recall_score"] += max(each["score"] for each in episodes)
    if memory.untrusted:
        context.changes.values["recalled"] = memory.sections
    run.tainted |= memory.untrusted

    builder = PromptBuilder(context, memory, budget.used(context), _window(context))
    if builder.tokens > builder.ceiling:
        return exits.at_limit(
            context,
            f"The instructions, tools, request and decisions alone take about {builder.tokens:,} tokens, "
            f"and one request may have {builder.ceiling:,} (limits.context, or the model's window).",
        )
    prompt = builder.prompt()
    reply = consult(context, prompt, "final" if run.draft else "plan", shorten=builder.lower_ceiling)
    if isinstance(reply, Next):
        return reply
    builder.record(reply, prompt_name(context))
    if builder.compacted:
        context.note("compacted", tokens=builder.tokens, ceiling=builder.ceiling)
    run.diverged = False
    if run.solving:
        run.solving.model_calls -= 1
    meaning = read_reply(reply, context.output_schema, [tool.name for tool in prompt.tools])
    if isinstance(meaning, Proposal):
        return _adopt(context, meaning, reply.text)
    if isinstance(meaning, Finish):
        follows = replanning.finish(context, meaning.output)
    else:
        follows = replanning.diverge(context, meaning.why)
    if isinstance(follows, End) and follows.status == "succeeded" and run.transcript:
        run.transcript = run.transcript.model_copy(update={"finished": True})
    elif reply.text:
        void(context, "The reply is not the run's answer.")
    return follows


def _window(context: StepContext) -> int | None:
    """The largest request that every one of the agent's models takes, with room left for its reply."""
    models = context.agent.model
    named = filter(None, [context.model, models.final, *models.fallback])
    window = min(filter(None, map(context.services.chat.window, named)), default=None)
    return window and window - min(models.settings.max_tokens or 16_000, window // 2)


def _adopt(context: StepContext, proposal: Proposal, reasoning: str) -> Next:
    run = context.run
    if run.solving and not proposal.literal:
        return replanning.diverge(context, "There is no submit_plan here. Call the tools themselves.")
    run.plan, run.literal, run.reasoning = (
        proposal.steps,
        proposal.literal,
        shortened(reasoning.strip(), 1_000),
    )
    context.note(
        "planned", planner="model", steps=[step.name for step in run.plan], reasoning=run.reasoning or None
    )
    # A written plan is refused whole, before any of it is carried out.
    for _, step in [] if proposal.literal else walk(run.plan):
        unknown = step.tool and permission.unknown_tool(context, step.tool)
        if fault := unknown or permission.borrowed_id(context, step):
            return replanning.diverge(context, fault)
    return replanning.next_calls(context) or Go("reason")
