"""What a task does: claim the step, run its phase, commit."""

import logging
from collections.abc import Callable

from prao.domain import faults
from prao.domain.errors import NewerFormat, RedisUnavailable
from prao.domain.jobs import NO_AGENT
from prao.domain.transitions import Go, Transition
from prao.loop.step import take_step, transition
from prao.loop.turn import LeaseLost, MissingTool, Turn, World
from prao.runtime.lease_keeper import LeaseKeeper
from prao.state.leases import Claim

log = logging.getLogger(__name__)


class Engine:
    def __init__(self, world: World, report: Callable[[Claim, Transition], None] | None = None) -> None:
        """`report` is told of each step that has been committed."""
        self.world, self._store, self._report = world, world.store, report
        self._keeper = LeaseKeeper(world.store.leases)

    def step(self, run_id: str, seq: int, tenant: str | None) -> None:
        """Safe for any message, however stale or often delivered."""
        leases = self._store.leases
        lease = leases.new(tenant, run_id)
        with self._keeper.holding(lease):
            try:
                if claim := leases.claim(lease, seq):
                    self._take(claim)
            except (MissingTool, NewerFormat) as lack:
                leases.leave(lease, str(lack) if isinstance(lack, MissingTool) else f"a newer worker. {lack}")
            except RedisUnavailable as error:
                log.warning("This step of run %s is left to be taken again. %s", run_id, error)
            except LeaseLost:
                log.warning("Run %s was taken over by another worker, so this step is dropped.", run_id)

    def _take(self, claim: Claim) -> None:
        faults.point(f"{claim.phase}.after_claim")
        version = claim.run.version
        turn = Turn(self.world, claim, self._store.registry.pinned(version) if version else NO_AGENT)
        follows = take_step(turn)
        faults.point(f"{claim.phase}.before_commit")
        verdict = self._store.commits.commit(claim.lease, made := transition(turn, follows))
        if verdict == "moved":
            # Something came in during the step. Keep the work, and let the next step see the news.
            verdict = self._store.commits.commit(claim.lease, made := transition(turn, Go(follows.phase)))
        if verdict == "stale":
            raise LeaseLost
        if self._report:
            self._report(claim, made)
