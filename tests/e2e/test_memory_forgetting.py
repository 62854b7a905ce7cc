"""`forget` takes back all that a run taught, and nothing that another taught too."""
# ruff: noqa: F811

import pytest

from prao.testing import Call, Finish, Harness
from tests.support.agent_folders import write
from tests.support.memory_rig import embeddings, rig  # noqa: F401


def teach(memory):
    memory.learned("senders").add("acme.com")
    memory.learn_procedure("Ask", triggers=["kettle"], steps=["Ask for a photograph"])


def teachers(memory):
    return [one.run_id for one in (*memory.learned("senders").entries(), *memory.procedures())]


@pytest.mark.parametrize("order", [("first", "second"), ("second", "first")])
def test_what_two_runs_taught_stays_until_both_are_forgotten(rig, order):
    for run_id in ("first", "second", "second"):
        with rig.call(rig.run(id=run_id)) as memory:
            teach(memory)
    rig.memory().forget(order[0])
    assert teachers(rig.memory()) == [order[1]] * 2
    rig.memory().forget(order[1])
    assert teachers(rig.memory()) == []
    assert rig.connection.call("GET", rig.connection.keys().of("forgets")) == b"2"


def test_what_a_client_taught_outlasts_any_number_of_runs_which_take_bounded_room(rig):
    teach(rig.memory())
    for number in range(30):
        with rig.call(rig.run(id=f"r{number}")) as memory:
            teach(memory)
    assert rig.connection.call("ZCARD", rig.connection.keys().of("learned", "shop", "senders")) == 21
    for number in range(30):
        rig.memory().forget(f"r{number}")
    assert teachers(rig.memory()) == [None, None]
    rig.memory().learned("senders").remove("acme.com")
    assert not rig.memory().learned("senders").match("acme.com")


def test_an_id_that_was_seen_before_stays_seen(rig):
    for run_id, ids in {"first": ["a"], "second": ["a", "b"]}.items():
        with rig.call(rig.run(id=run_id)) as memory:
            memory.seen("mail").add(ids)
    rig.memory().forget("second")
    assert rig.memory().seen("mail").new(["a", "b"]) == ["b"]


LEARN = Call("learn_procedure", name="Ask", triggers=["kettle"], steps=["Ask for a photograph"])


def agents(folder, **more):
    tools = "instructions: Help.\ntools: [remember, learn_procedure, decide, delegate]\n"
    return write(folder, {f"{name}/agent.yaml": f"name: {name}\n{tools}{its}" for name, its in more.items()})


def held(h, agent):
    return len(h.memory(agent).recall("")), len(h.memory(agent).procedures())


@pytest.fixture
def options(embeddings):
    return {"embedding_model": "words-64", "embedding_url": embeddings.url}


def test_an_agent_forgets_a_run_of_one_that_it_shares_with_and_of_no_other(tmp_path, options):
    shared = "memory: {share: [sales]}"
    folder = agents(tmp_path, sdr=shared, deals=shared, other="")
    with Harness(
        folder, model=[LEARN, Call("decide", key="tone", ruling="warm"), Finish("Ok")], **options
    ) as h:
        run = h.wait(h.submit("sdr", "A kettle", subject="ann").id)
        h.memory("other").forget(run.id)
        assert held(h, "sdr") == (3, 1) and h.memory("sdr").decisions("ann")
        h.memory("deals").forget(run.id)
        assert held(h, "sdr") == (0, 0) and not h.memory("sdr").decisions("ann")


@pytest.mark.parametrize("expired", [False, True])
def test_a_runs_children_and_theirs_are_forgotten_with_it(tmp_path, options, expired):
    folder = agents(tmp_path, lead="", middle="memory: false", helper="")
    down = [Call("delegate", agent=name, text="Look") for name in ("middle", "helper")]
    with Harness(folder, model=[*down, LEARN, *[Finish("Ok")] * 3], **options) as h:
        h.memory("helper").record("Loaded by a person")
        run = h.wait(h.submit("lead", "A kettle").id)
        assert run.status == "succeeded" and held(h, "helper") == (3, 1)
        if expired:
            h.advance("31d")
            h.work()
            assert not list(h.runs())
        h.memory("lead").forget(run.id)
        assert (held(h, "lead"), held(h, "helper")) == ((0, 0), (1, 0))
