"""What a task does: claim the step, run its phase, commit."""

import logging
from collections.abc import Callable, Collection

from prao.base import fault_points
from prao.base.errors import NewerFormat, RedisUnavailable
from prao.base.records import RELEASE
from prao.engine.calls.invocation import find_tool
from prao.engine.lease_keeper import LeaseKeeper
from prao.engine.step import take_step, transition
from prao.engine.step_context import PLAYBOOK, LeaseLost, MissingTool, ModelsDown, Services, StepContext
from prao.engine.writes import edits
from prao.run.jobs import NO_AGENT
from prao.run.transitions import Go, Transition
from prao.store.runs.commits import Keep, Kept
from prao.store.scheduling.leases import Claim, Lease
from prao.store.scheduling.parking import Need

log = logging.getLogger(__name__)

Keeping = Callable[[], Collection[str]]
"""Asked as a step commits: the queues whose steps this worker would now take at once. It may be none."""


class Engine:
    def __init__(self, services: Services, report: Callable[[Claim, Transition], None] | None = None) -> None:
        """`report` is told of each step that has been committed."""
        self.services, self._store, self._report = services, services.store, report
        self._keeper = LeaseKeeper(services.store.leases)

    def step(self, run_id: str, seq: int, tenant: str | None, keeping: Keeping | None = None) -> Kept | None:
        """Safe for any message, however stale or often delivered.

        With `keeping`, the commit may also claim the run's next step. The caller must then `go_on` with it.
        """
        lease = self._store.leases.new(tenant, run_id)
        return self._holding(lease, lambda: self._store.leases.claim(lease, seq), keeping)

    def go_on(self, kept: Kept, keeping: Keeping | None) -> Kept | None:
        # The place where the step would have gone to the broker.
        fault_points.point(f"{kept.claim.phase}.before_publish")
        return self._holding(kept.claim.lease, lambda: kept.claim, keeping)

    def check_edit(self, question_id: str, tenant: str | None) -> None:
        """Answer a client that asks whether an approver's edit would be refused."""
        store, keys = self._store, self._store.connection.keys(tenant)
        question = store.edit_checks.question(keys, question_id)
        if question:
            claim = store.leases.peek(tenant, question[0])
            context = StepContext(self.services, claim, store.registry.pinned(str(claim.run.version)))
            store.edit_checks.answer(
                keys, question_id, context.settings.mask(edits.objection(context, question[1]))
            )

    def has(self, need: Need) -> bool:
        """Whether this process has what parked runs wait for."""
        if not (need.version and need.tool):
            return need.release < RELEASE
        try:
            toolbox, definition = self.services.toolbox, self._store.registry.pinned(need.version)
            toolbox.playbook(definition) if need.tool == PLAYBOOK else find_tool(
                toolbox, definition, need.tool
            )
        except (MissingTool, NewerFormat):
            return False
        return True

    def _holding(
        self, lease: Lease, claim: Callable[[], Claim | None], keeping: Keeping | None
    ) -> Kept | None:
        with self._keeper.holding(lease):
            try:
                return self._take_or_park(lease, claim, keeping)
            except RedisUnavailable as error:
                log.warning("This step of run %s is left to be taken again. %s", lease.run_id, error)
            except LeaseLost:
                log.warning("Run %s was taken over by another worker, so this step is dropped.", lease.run_id)
        return None

    def _take_or_park(
        self, lease: Lease, claim: Callable[[], Claim | None], keeping: Keeping | None
    ) -> Kept | None:
        try:
            claimed = claim()
            return self._take(claimed, keeping) if claimed else None
        except MissingTool as lack:
            self._store.parking.park(lease, Need(why=str(lack), version=lack.version, tool=lack.tool))
        except ModelsDown as lack:
            self._store.parking.park(lease, Need(why=str(lack), models=lack.models))
        except NewerFormat as lack:
            self._store.parking.park(lease, Need(why=f"a newer worker. {lack}", release=RELEASE))
        return None

    def _take(self, claim: Claim, keeping: Keeping | None) -> Kept | None:
        fault_points.point(f"{claim.phase}.after_claim")
        version = claim.run.version
        context = StepContext(
            self.services, claim, self._store.registry.pinned(version) if version else NO_AGENT
        )
        follows = take_step(context)
        fault_points.point(f"{claim.phase}.before_commit")
        made, leases, queues = transition(context, follows), self._store.leases, keeping and keeping()
        keep = Keep(leases.following(claim.lease), leases.length, queues) if queues else None
        verdict = self._store.commits.commit(claim, made, keep)
        if verdict == "moved":
            # Something came in during the step. Keep the work, and let the next step see the news.
            made = transition(context, Go(follows.phase))
            verdict = self._store.commits.commit(claim, made)
        if verdict == "stale":
            raise LeaseLost
        if self._report:
            self._report(claim, made)
        return verdict if isinstance(verdict, Kept) else None
