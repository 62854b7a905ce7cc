"""The fleet: who works, and what waits."""

from collections import Counter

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
    holdups = visit.client.holdups()
    for_model: Counter[str] = Counter()
    for each in holdups.parked:
        if each.need.models:
            for_model[each.need.models[0]] += each.runs
    paused = [each for each in holdups.parked if each.need.paused]
    return visit.page(
        "fleet.html",
        fleet=state,
        holdups=holdups,
        unserved=unserved,
        lacking=[each for each in holdups.parked if not (each.need.paused or each.need.models)],
        for_model=for_model,
        pauses=[
            (pause, sum(each.runs for each in paused if pause.covers(each.agent, each.tenant)))
            for pause in holdups.pauses
        ],
    )
