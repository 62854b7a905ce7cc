"""Walking a plan, a playbook's or a model's: which calls come next, and what `steps.ID` holds after them."""

from collections.abc import Sequence

from prao.agent.expressions import (
    Expression,
    ExpressionError,
    condition_holds,
    expressions_in,
    fill,
    items_of,
)
from prao.agent.plans import Step
from prao.base.results import decimals_in
from prao.run.calls import Outcome, Pending, StoredValue
from prao.run.state import Loop
from prao.store.runs.workspace import Workspace

READS_AT_ONCE = 16
_MOVES_IN_ONE_STEP = 5_000


class PlanWalker:
    def __init__(self, space: Workspace) -> None:
        self.space, self.run = space, space.run

    def fill_batch(self, *, room: int, gather_judges: bool) -> bool:
        """Put the next calls into `run.batch`. Returns False at the plan's end. Raises ExpressionError.

        `room` is how many tool calls the budget has left.
        """
        batch = self.run.batch
        for _ in range(_MOVES_IN_ONE_STEP):
            step, owner = self._position()
            repeating = step is not None and step is owner
            if batch and not (step and self._may_join(step, repeating, room, gather_judges)):
                break
            if not (current := step or owner):
                return False
            try:
                self._move(step, owner)
            except ExpressionError as error:
                if batch:
                    break  # it comes up again once these calls have been made
                raise ExpressionError(f"In step {current.name}, {error}.") from None
        return True

    def record(
        self, step_id: str | None, outcome: Outcome, item: int | None = None, *, stands: bool = True
    ) -> None:
        """`item` is for one repetition of a step with its own `for_each`. A divergence does not stand."""
        loops = self.run.cursor.loops
        if step_id and item is None:
            (loops[-1].outcomes if loops else self.run.outcomes)[step_id] = outcome
        if loops and stands and outcome.status != "skipped":
            loop = loops[-1]
            name = f"{loop.name}.result.{loop.item if item is None else item}"
            self.space.changes.values[name] = outcome.result.model_dump(exclude_defaults=True)
            loop.error = loop.error or outcome.error
            loop.drafted |= outcome.status == "drafted"
            loop.results_by_model |= outcome.by_model

    def _position(self) -> tuple[Step | None, Step | None]:
        """The step that the cursor is on (None past the last), and the `for_each` step that it is inside."""
        playbook = self.space.agent.playbook
        steps: Sequence[Step] = (
            playbook.steps if playbook and self.run.planner == "playbook" else self.run.plan
        )
        at, owner = self.run.cursor.at, None
        for loop in self.run.cursor.loops:
            owner = steps[at]
            steps, at = (owner.steps or [owner], loop.at) if loop.item < loop.size else ([], 0)
        return steps[at] if at < len(steps) else None, owner

    def _move(self, step: Step | None, owner: Step | None) -> None:
        loop = self.run.cursor.loops[-1] if owner else None
        if owner and loop:
            if loop.item == loop.size:
                return self._close_loop(owner)
            if step is None or (
                loop.at == 0 and _asks_of_item(owner) and not condition_holds(owner.when, self.space.scope())
            ):
                return self._next_item(loop)
            if step is owner:
                self._add_call(step, loop.item)
                return self._next_item(loop)
        assert step
        looping = step.for_each is not None
        if skipped := self._skipped_input(step):  # first, since `when` may read that result too
            self._skip(step, f"it reads the result of {skipped}, which was skipped")
        elif not (looping and _asks_of_item(step)) and not condition_holds(step.when, self.space.scope()):
            self._skip(step, "its `when` is false")
        elif looping:
            return self._open_loop(step)
        else:
            self._add_call(step, None)
        return self._advance()

    def _advance(self) -> None:
        cursor = self.run.cursor
        (cursor.loops[-1] if cursor.loops else cursor).at += 1

    def _next_item(self, loop: Loop) -> None:
        loop.item, loop.at, loop.outcomes = loop.item + 1, 0, {}

    def _skip(self, step: Step, why: str) -> None:
        self.space.note("skipped", step=step.name, why=why)
        self.record(step.id, Outcome(status="skipped"))

    def _add_call(self, step: Step, item: int | None) -> None:
        run = self.run
        args = step.args if run.literal else fill(step.args, self.space.scope())
        planned_by_model = run.planner in ("model", "learned")
        chosen = [
            name
            for name, template in step.args.items()
            if planned_by_model or (not run.literal and self._from_model(expressions_in(template)))
        ]
        pending = Pending(
            number=run.next_number(),
            step=step.id,
            tool=str(step.tool),
            args=args,
            expect=step.expect,
            confidence=step.confidence,
            tolerant=step.on_error == "continue" or any(loop.tolerant for loop in run.cursor.loops),
            deniable=step.on_denied == "continue",
            item=item,
            by_model=run.planner == "model",
            chosen=chosen,
        )
        run.batch.append(pending)

    def _open_loop(self, step: Step) -> None:
        items = items_of(step.for_each or [], self.space.scope())
        self.run.loops_begun += 1
        name = f"loop{self.run.loops_begun}"
        self.space.changes.values |= {f"{name}.item.{number}": item for number, item in enumerate(items)}
        marks = enumerate(map(decimals_in, items))
        self.space.changes.values |= {
            f"{name}.item.{number}.decimals": each for number, each in marks if each
        }
        by_model = self._from_model(step.expressions("for_each"))
        loop = Loop(name=name, size=len(items), by_model=by_model, tolerant=step.on_error == "continue")
        self.run.cursor.loops.append(loop)

    def _close_loop(self, owner: Step) -> None:
        loop = self.run.cursor.loops.pop()
        kept = self.space.values([f"{loop.name}.result.{item}" for item in range(loop.size)])
        results = self.space.fetch([StoredValue(**each or {}) for each in kept])
        outcome = Outcome(
            status="failed" if loop.error else "drafted" if loop.drafted else "done",
            result=self.space.store_value(loop.name, results),
            error=loop.error,
            by_model=loop.results_by_model,
        )
        self.record(owner.id, outcome)
        self._advance()

    def _skipped_input(self, step: Step) -> str | None:
        """A skipped step whose result this one reads without first asking whether it ran."""
        expressions = [] if self.run.literal else step.expressions("args") + step.expressions("for_each")
        for expression in expressions:
            fields = expression.step_fields
            for name, field in fields:
                outcome = self.space.outcomes().get(name)
                asks_first = {(name, "ok"), (name, "skipped")} & fields
                if field == "result" and outcome and outcome.status == "skipped" and not asks_first:
                    return name
        return None

    def _from_model(self, expressions: Sequence[Expression]) -> bool:
        """Whether a model had a hand in anything that these read."""
        run = self.run
        for expression in expressions:
            named = {name for name, _ in expression.step_fields}
            read = [each for name, each in self.space.outcomes().items() if name in named or "" in named]
            sources = {
                "signal": run.signal.by_model,
                "item": bool(run.cursor.loops) and run.cursor.loops[-1].by_model,
                "calls": run.model_had_a_hand or any(each.by_model for each in run.outcomes.values()),
                "decisions": True,
                "steps": any(outcome.by_model for outcome in read),
            }
            if any(sources.get(variable) for variable in expression.variables):
                return True
        return False

    def _may_join(self, step: Step, repeating: bool, room: int, gather_judges: bool) -> bool:
        batch = self.run.batch
        if (
            repeating
            and step.tool in ("delegate", "judge")
            and not self.space.definition.is_plain_read(step.tool)
        ):
            return step.tool == "delegate" or gather_judges
        if (step.for_each is not None and not repeating) or len(batch) >= min(room, READS_AT_ONCE):
            return False
        if not self.space.definition.may_run_together(batch[0].tool, str(step.tool)):
            return False
        expressions = [] if self.run.literal else step.expressions("when") + step.expressions("args")
        in_batch = {"", *(pending.step for pending in batch)}
        return not any(
            "calls" in expression.variables or in_batch & {name for name, _ in expression.step_fields}
            for expression in expressions
        )


def _asks_of_item(step: Step) -> bool:
    """A `when` on a `for_each` step picks items if it reads `item`, and else decides for the whole step."""
    return any("item" in expression.variables for expression in step.expressions("when"))
