"""Cancelling at once where that is safe, even with no worker up."""

from prao.run.endings import transition
from prao.run.jobs import NO_AGENT
from prao.run.transitions import Changes, End
from prao.store.keys import Keys
from prao.store.store import Store


def cancel(store: Store, keys: Keys, run_id: str, why: str) -> None:
    """A run that a worker holds, or whose write is open, is left for its next step to end."""
    seq = store.request_cancel(keys.run(run_id), why)
    lease = store.leases.new(keys.tenant, run_id)
    claim = None if seq is None else store.leases.claim(lease, seq, cancelling=True)
    if claim is None:
        return
    run = claim.run
    # Where a person is being asked about it, all that a worker could learn has been learnt.
    if run.batch and run.batch[0].intent and (claim.answer or run.asked != "uncertain"):
        store.parking.leave(lease, "a worker, to settle its write", store.leases.length / 10)
        return
    definition = store.registry.pinned(run.version, strict=False) if run.version else NO_AGENT
    ending = End(claim.phase, "cancelled", why=claim.cancel)
    run.spent += claim.uncounted
    changes = Changes(spent=claim.uncounted)
    store.commits.commit(claim, transition(run, definition.agent, claim.phase, ending, changes, claim.now))
    for pending in run.batch:
        if pending.child:
            cancel(store, keys, pending.child, "Its parent was cancelled.")
