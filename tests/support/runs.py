"""Short ways to drive and read runs, on a Harness or a real client."""

from prao import Client
from prao.testing import Call


def play(client, text="", *, agent="shop", **job):
    """Submit a job, and return its run once that has gone as far as it can."""
    return client.wait(client.submit(agent, text, **job).id, timeout=60)


def asked(client, run):
    return client.escalation(run.escalation_id)


def answer(client, run, action, **details):
    """Resolve the run's escalation, and let it go on."""
    client.resolve(run.escalation_id, action, **{"by": "ann"} | details)
    return client.wait(run.id, timeout=60)


def calls(run):
    return [(call.tool, call.status) for call in run.calls]


def entries(client, run, kind):
    return [entry.data for entry in client.trace(run.id) if entry.type == kind]


def plan(*steps):
    return Call("submit_plan", steps=list(steps))


def as_tenant(harness, tenant):
    """A client whose runs' steps the Harness takes."""
    client = Client(settings=harness._settings, tenant=tenant)
    vars(client)["_store"] = harness._store
    return client
