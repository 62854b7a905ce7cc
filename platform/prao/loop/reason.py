"""Reason: ask a planner what to do next."""

from prao.domain import undoing
from prao.domain.decisions import ruling_on
from prao.domain.directives import Finish
from prao.domain.endings import give_back_quota
from prao.domain.expressions import ExpressionError, fill, holds
from prao.domain.plans import walk
from prao.domain.transitions import End, Go, Next
from prao.domain.values import shortened
from prao.guards import budget, permission
from prao.loop import course, exits
from prao.loop.consulting import consult, prompt_name
from prao.loop.streaming import void
from prao.loop.turn import Turn
from prao.planners.context import Context
from prao.planners.model import Proposal, read_reply
from prao.state.conversations import earlier_ids
from prao.state.decisions import subject_decisions


def reason(turn: Turn) -> Next:
    run = turn.run
    if run.unread:
        _read_messages(turn)
    _load_decisions(turn)
    if run.planner is None:
        _join_conversation(turn)
        _choose_planner(turn)
    return _ask_model(turn) if run.planner == "model" else _follow_written_plan(turn)


def _read_messages(turn: Turn) -> None:
    """Whatever was decided since the last write is decided again, now with the message in view."""
    run = turn.run
    run.tainted |= any(message.taints for message in run.signal.messages)
    run.messages_read, run.draft = len(run.signal.messages), None
    run.begin_cycle()
    if run.planner == "model":
        course.drop_plan(turn, "a new message came")
        if run.transcript and run.transcript.finished:
            void(turn, "A new message came before the answer was given.")
    elif not run.diverged:
        give_back_quota(run, turn.changes)
        run.rewind()


def _load_decisions(turn: Turn) -> None:
    """At every step, since another run about the same subject may have ruled meanwhile."""
    run = turn.run
    if run.signal.subject:
        standing = subject_decisions(turn.store.connection, turn.keys, run.agent, run.signal.subject)
        own = [each for each in run.decisions if each.run_id == run.id and not ruling_on(standing, each.key)]
        run.decisions = standing + own
        run.tainted |= any(decision.untrusted for decision in standing)


def _join_conversation(turn: Turn) -> None:
    run = turn.run
    if turn.agent.conversation and run.signal.subject and not run.parent_id:
        timeout = turn.world.settings.conversation_timeout
        run.earlier = earlier_ids(turn.store.connection, turn.keys, run, timeout)


def _choose_planner(turn: Turn) -> None:
    run, playbook = turn.run, turn.agent.playbook
    run.planner = "model"
    try:
        if playbook and holds(playbook.when, turn.scope()):
            run.planner = "playbook"
    except ExpressionError as error:
        turn.note("skipped", step="playbook", why=str(error))
    if run.planner == "model":
        playbook, writes = turn.world.memory.learned_plan(run, turn.definition)
        turn.changes.memory += writes
        if playbook:
            run.planner, run.plan, run.planned_output = "learned", playbook.steps, playbook.output
    if playbook:
        turn.note("planned", planner=run.planner, steps=[step.name for step in playbook.steps])


def _follow_written_plan(turn: Turn) -> Next:
    run = turn.run
    if run.diverged:
        run.diverged = False
        if run.batch:
            run.batch = [pending.again(run.next_number()) for pending in run.batch]
            return Go("act")
        run.rewind()
    if follows := course.next_calls(turn):
        return follows
    if run.planner == "undo":
        return End("reason", "succeeded", output=turn.keep("output", undoing.report(run)))
    playbook = turn.agent.playbook
    template = playbook.output if playbook and run.planner == "playbook" else run.planned_output
    try:
        return course.finish(turn, fill(template, turn.scope()))
    except ExpressionError as error:
        return course.diverge(turn, f"In the plan's output, {error}.")


def _ask_model(turn: Turn) -> Next:
    run, agent = turn.run, turn.agent
    if not turn.model:
        return exits.hand_over(turn, "no_model", "It needs a model to plan, and none is set: set PRAO_MODEL.")
    course.drop_plan(turn, "all its steps were taken")
    memory, writes = turn.world.memory.recollect(run, turn.definition, turn.now)
    turn.changes.memory += writes
    if memory.trace or memory.unavailable:
        turn.note("recalled", **{"unavailable": memory.unavailable} | memory.trace)
    if episodes := memory.trace.get("episodes"):
        turn.changes.counts["recalls"] += 1
        turn.changes.counts["recall_score"] += max(each["score"] for each in episodes)
    if memory.untrusted:
        turn.changes.values["recalled"] = memory.sections
    run.tainted |= memory.untrusted

    context = Context(turn, memory, budget.used(turn), _window(turn))
    if context.tokens > context.ceiling:
        return exits.at_limit(
            turn,
            f"The instructions, tools, request and decisions alone take about {context.tokens:,} tokens, "
            f"and one request may have {context.ceiling:,} (limits.context, or the model's window).",
        )
    prompt = context.prompt()
    reply = consult(turn, prompt, "final" if run.draft else "plan", shorten=context.lower_ceiling)
    if isinstance(reply, Next):
        return reply
    context.record(reply, prompt_name(turn))
    if context.compacted:
        turn.note("compacted", tokens=context.tokens, ceiling=context.ceiling)
    run.diverged = False
    meaning = read_reply(reply, agent.output_schema, [tool.name for tool in prompt.tools])
    if isinstance(meaning, Proposal):
        return _adopt(turn, meaning, reply.text)
    if isinstance(meaning, Finish):
        follows = course.finish(turn, meaning.output)
    else:
        follows = course.diverge(turn, meaning.why)
    if isinstance(follows, End) and follows.status == "succeeded" and run.transcript:
        run.transcript = run.transcript.model_copy(update={"finished": True})
    elif reply.text:
        void(turn, "The reply is not the run's answer.")
    return follows


def _window(turn: Turn) -> int | None:
    """The largest request that every one of the agent's models takes, with room left for its reply."""
    models = turn.agent.model
    named = filter(None, [turn.model, models.final, *models.fallback])
    window = min(filter(None, map(turn.world.chat.window, named)), default=None)
    return window and window - min(models.settings.max_tokens or 16_000, window // 2)


def _adopt(turn: Turn, proposal: Proposal, reasoning: str) -> Next:
    run = turn.run
    run.plan, run.literal, run.reasoning = (
        proposal.steps,
        proposal.literal,
        shortened(reasoning.strip(), 1_000),
    )
    turn.note(
        "planned", planner="model", steps=[step.name for step in run.plan], reasoning=run.reasoning or None
    )
    # A written plan is refused whole, before any of it is carried out.
    for _, step in [] if proposal.literal else walk(run.plan):
        unknown = step.tool and permission.unknown_tool(turn, step.tool)
        if fault := unknown or permission.borrowed_id(turn, step):
            return course.diverge(turn, fault)
    return course.next_calls(turn) or Go("reason")
