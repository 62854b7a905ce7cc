"""What a task does: claim the step, run its phase, commit."""

import logging
from collections.abc import Callable

from prao.domain import faults
from prao.domain.errors import NewerFormat, RedisUnavailable
from prao.domain.jobs import NO_AGENT
from prao.domain.records import RELEASE
from prao.domain.transitions import Go, Transition
from prao.loop.calling import find_tool
from prao.loop.step import take_step, transition
from prao.loop.turn import LeaseLost, MissingTool, Turn, World
from prao.runtime.lease_keeper import LeaseKeeper
from prao.state.leases import Claim, Lease
from prao.state.parking import Need

log = logging.getLogger(__name__)


class Engine:
    def __init__(self, world: World, report: Callable[[Claim, Transition], None] | None = None) -> None:
        """`report` is told of each step that has been committed."""
        self.world, self._store, self._report = world, world.store, report
        self._keeper = LeaseKeeper(world.store.leases)

    def step(self, run_id: str, seq: int, tenant: str | None) -> None:
        """Safe for any message, however stale or often delivered."""
        lease = self._store.leases.new(tenant, run_id)
        with self._keeper.holding(lease):
            try:
                self._take_or_park(lease, seq)
            except RedisUnavailable as error:
                log.warning("This step of run %s is left to be taken again. %s", run_id, error)
            except LeaseLost:
                log.warning("Run %s was taken over by another worker, so this step is dropped.", run_id)

    def has(self, need: Need) -> bool:
        """Whether this process has what parked runs wait for."""
        if not (need.version and need.tool):
            return need.release < RELEASE
        try:
            find_tool(self.world.toolbox, self._store.registry.pinned(need.version), need.tool)
        except (MissingTool, NewerFormat):
            return False
        return True

    def _take_or_park(self, lease: Lease, seq: int) -> None:
        try:
            claim = self._store.leases.claim(lease, seq)
            if claim:
                self._take(claim)
        except MissingTool as lack:
            self._store.parking.park(lease, Need(why=str(lack), version=lack.version, tool=lack.tool))
        except NewerFormat as lack:
            self._store.parking.park(lease, Need(why=f"a newer worker. {lack}", release=RELEASE))

    def _take(self, claim: Claim) -> None:
        faults.point(f"{claim.phase}.after_claim")
        version = claim.run.version
        turn = Turn(self.world, claim, self._store.registry.pinned(version) if version else NO_AGENT)
        follows = take_step(turn)
        faults.point(f"{claim.phase}.before_commit")
        made = transition(turn, follows)
        verdict = self._store.commits.commit(claim, made)
        if verdict == "moved":
            # Something came in during the step. Keep the work, and let the next step see the news.
            made = transition(turn, Go(follows.phase))
            verdict = self._store.commits.commit(claim, made)
        if verdict == "stale":
            raise LeaseLost
        if self._report:
            self._report(claim, made)
