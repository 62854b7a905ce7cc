"""The fleet: who works, and what waits."""

from fastapi import HTTPException, Response

from prao.surfaces.console.routing import new_router
from prao.surfaces.console.visits import Reader

routes = new_router()


@routes.get("/fleet")
def fleet(visit: Reader) -> Response:
    if visit.token.tenant:
        raise HTTPException(403, "The fleet serves every tenant. Use a token that has none.")
    state = visit.client.fleet()
    served = {queue for worker in state.workers for queue in worker["queues"]}
    unserved = {
        name: backlog for name, backlog in state.queues.items() if backlog.size and name not in served
    }
    return visit.page("fleet.html", fleet=state, unserved=unserved, holdups=visit.client.holdups())
