"""The API that clients and tools share."""
# ruff: noqa: F811

import pytest
from pydantic import TypeAdapter

from prao import InvalidInput, NotFound, Unavailable
from prao.base.values import as_json
from prao.memory.api.memory import MemoryWrite
from tests.support.memory_rig import embeddings, rig  # noqa: F401

AWKWARD = [
    "say \"hi\" and 'bye'",
    "title:(a AND b)~2^4 \\ /x*/",
    "'}) MATCH (n) DETACH DELETE n //",
    "${signal.text} {{x}} %s \0 *",
    "long " * 50_000,
]


def texts(episodes):
    return sorted(episode.text for episode in episodes)


def test_a_client_reads_its_write_at_once_and_a_tools_waits_for_the_commit(rig):
    client = rig.memory()
    client.record("the parcel was late", outcome="refunded", fields={"carrier": "dhl"}, id="e1")
    with rig.call(rig.run()) as memory:
        memory.record("the parcel was wet")
        memory.assert_fact("DHL", "delivers_on", "Saturday")
        assert (texts(client.recall("parcel")), client.facts("DHL")) == (["the parcel was late"], [])
    assert texts(client.recall("parcel")) == ["the parcel was late", "the parcel was wet"]
    assert [episode.id for episode in client.recall("parcel", where={"carrier": "dhl"})] == ["e1"]
    assert [fact.value for fact in client.facts("dhl")] == ["Saturday"]
    client.remove(["e1"])
    assert texts(client.recall("parcel")) == ["the parcel was wet"]


def test_awkward_text_is_stored_and_found_as_text_over_the_broker(rig):
    rig.service.start(lambda *_: None)
    memory = rig.memory(remote=True)
    typed = {"__type__": "datetime", "__value__": "no date"}
    for number, text in enumerate(["", *AWKWARD]):
        memory.record(text, id=f"e{number}", fields={"n": number, "typed": typed})
        memory.assert_fact(text or "nothing", "said", text)
        memory.seen("ids").add([text])
        [found] = memory.recall(text, where={"n": number})
        assert (found.text, found.fields["typed"]) == (text, typed)
        assert [fact.value for fact in memory.facts(text or "nothing")] == [text]
    assert memory.seen("ids").new(["", *AWKWARD, "other"]) == ["other"]
    with pytest.raises(InvalidInput, match="hops"):
        memory.facts("x", hops=99)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda memory: memory.record_many([{"text": "fine"}, {"text": "x", "colour": "red"}]),
        lambda memory: memory.record_many([{"text": "fine"}, {"text": None}]),
        lambda memory: memory.record("x", at="yesterday"),
        lambda memory: memory.record("x", subject=""),
        lambda memory: memory.assert_fact("a", "b", "c", confidence=2),
        lambda memory: memory.recall("x", limit=-1),
        lambda memory: memory.recall("x", since="lately"),
        lambda memory: memory.seen("ids", keep="soon"),
        lambda memory: memory.learned("domains").add(""),
        lambda memory: memory.learn_procedure("x", triggers="refund", steps=["a"]),
        lambda memory: memory.forget(run_id=None),
    ],
)
def test_bad_input_is_refused_and_nothing_is_stored(rig, wrong):
    with pytest.raises(InvalidInput):
        wrong(rig.memory())
    assert rig.all_in_redis() == "{}"


def test_every_write_survives_json(rig):
    with rig.call(rig.run(subject="ann")) as memory:
        memory.record("x", fields={"list": [], "big": 2**62})
        memory.assert_fact("a", "b", {"c": []})
        memory.remove(["e"])
        memory.seen("s").add([1])
        memory.learned("l", never=["gmail.com"]).add("acme.com")
        memory.learned("l").remove("acme.com")
        memory.score_procedure(memory.learn_procedure("p", triggers=["t"], steps=["s"]), worked=True)
        memory.score_confidence("s", 0.5, happened=True)
    assert TypeAdapter(list[MemoryWrite]).validate_json(as_json(memory.writes)) == memory.writes


def test_with_memory_off_only_lists_work(rig):
    with rig.call(rig.run(), memory=False) as memory:
        memory.seen("ids").add(["a"])
        memory.record("x")
        assert memory.recall("x") == []
    assert rig.memory().recall("x") == []
    with pytest.raises(InvalidInput, match="memory: false"):
        rig.memory(memory=False).record("x")
    assert rig.memory(memory=False).seen("ids").new(["a", "b"]) == ["b"]


def test_members_of_a_space_read_each_others_writes_once(rig):
    rig.memory("sdr", memory={"share": ["sales", "crm"]}).record("won", outcome="won", fields={"by": "call"})
    rates = rig.memory("deals", memory={"share": ["crm", "sales"]}).rates("by", outcome="won")
    assert [(rate.value, rate.count) for rate in rates] == [("call", 1)]
    assert texts(rig.memory("brief", memory={"share": ["sales"]}).recall("won")) == ["won"]
    assert rig.memory("qa", memory={"share": ["sale"]}).recall("won") == []
    assert rig.memory("brief", "other", memory={"share": ["sales"]}).recall("won") == []


def test_seen_ids_are_bounded_by_count_and_age(rig):
    seen = rig.memory().seen("mail", keep="2d", most=8_000)
    seen.add(range(9_000))
    assert seen.new(range(9_001)) == [*range(1_000), 9_000]
    rig.advance(days=3)
    assert seen.new([8_999, 8_999]) == [8_999]


def test_a_tool_sees_its_own_list_writes_before_the_commit(rig):
    with rig.call(rig.run()) as memory:
        memory.seen("mail").add(["a"])
        memory.learned("spam").add("acme.com")
        assert (memory.seen("mail").new("a"), memory.learned("spam").match("x@acme.com")) == ([], True)
        assert (rig.memory().seen("mail").new("a"), rig.memory().learned("spam").match("acme.com")) == (
            ["a"],
            False,
        )


def test_a_learned_domain_covers_its_subdomains_and_nothing_else(rig):
    learned = rig.memory().learned("warmup")
    learned.add("Acme.com")
    hits = ["acme.com", "MAIL.acme.com", "ann@acme.com"]
    assert (
        list(filter(learned.match, [*hits, "notacme.com", "acme.com.evil.io", "acme.com@x.io", "com"]))
        == hits
    )
    learned.remove("ACME.com")
    assert not learned.match("acme.com")


def test_rails_bind_callers_that_do_not_name_them_and_void_earlier_entries(rig):
    rig.memory().learned("warmup").add("gmail.com")
    rig.memory().learned("warmup", never=["gmail.com"])
    learned = rig.memory().learned("warmup")
    assert not any(map(learned.add, ["gmail.com", "@GMAIL.com.", " eu.gmail.com", "*.gmail.com"]))
    assert learned.entries() == []
    assert all(map(learned.add, ["com", "bot@gmail.com"]))
    assert (learned.match("ann@gmail.com"), learned.match("bot@gmail.com")) == (False, True)


def test_an_exemption_holds_in_its_scope_and_for_a_caller_that_names_none(rig):
    learned = rig.memory().learned("warmup")
    learned.add("acme.com")
    learned.exempt(["lead@acme.com"], scope="spring")
    matches = [learned.match("lead@acme.com", scope=scope) for scope in ("spring", None, "autumn")]
    assert matches == [False, False, True]
    assert learned.match("other@acme.com", scope="spring")


def test_a_procedure_is_flagged_by_age_retired_by_failures_and_revived_only_by_a_person(rig):
    memory = rig.memory()

    def learn():
        return memory.learn_procedure(
            "Redirects", triggers=["login loop", "src/auth/*"], steps=["Log in twice"]
        )

    def status():
        return memory.procedures(retired=True)[0].status

    procedure = learn()
    assert [bool(memory.procedures(one)) for one in ("Looping logins", ["src/auth/a.py"], "login")] == [
        1,
        1,
        0,
    ]
    rig.advance(days=91)
    assert status() == "flagged"
    memory.score_procedure(procedure, worked=True)
    assert status() == "active"
    for _ in range(2):
        memory.score_procedure(procedure, worked=False)
    learn()
    assert (status(), memory.procedures()) == ("retired", [])
    memory.review_procedure(procedure, "accept")
    assert status() == "active"
    with pytest.raises(NotFound):
        memory.review_procedure("nothing", "retire")


def teach(memory, word):
    memory.record(word, fields={"word": word})
    memory.assert_fact("shop", "heard", word)
    memory.seen("ids").add([word])
    memory.learned("words").add(word)
    memory.learn_procedure(word, triggers=["t"], steps=["s"])


def known(memory, *words):
    return [
        texts(memory.recall("")),
        sorted(fact.value for fact in memory.facts()),
        sorted(set(words) - set(memory.seen("ids").new(words))),
        sorted(filter(memory.learned("words").match, words)),
        sorted(procedure.name for procedure in memory.procedures()),
    ]


@pytest.mark.parametrize("stored_first", [True, False])
@pytest.mark.parametrize("how", ["forget", "erase"])
def test_removal_reaches_every_store_and_the_outbox(rig, how, stored_first):
    for name, word in {"ann": "zebra", "bob": "kept"}.items():
        with rig.call(rig.run(id=name, subject=name)) as memory:
            teach(memory, word)
    if stored_first:
        rig.service.drain()
    holder, rig.service = rig.service, rig.another_service(embedded=False)
    rig.memory().forget(run_id="ann") if how == "forget" else rig.erase("ann")
    assert "zebra" not in rig.all_in_redis()
    rig.service = holder
    assert known(rig.memory(), "zebra", "kept") == [["kept"]] * 5


def test_a_forgotten_runs_later_writes_are_dropped_but_an_erased_subject_may_return(rig):
    rig.memory().record("first", subject="ann")
    rig.memory().forget(run_id="r1")
    rig.erase("ann")
    with rig.call(rig.run(id="r1")) as memory:
        memory.record("late")
    rig.memory().record("back", subject="ann")
    assert texts(rig.memory().recall("")) == ["back"]


def test_a_forget_that_passes_a_write_on_its_way_still_removes_it(rig):
    with rig.call(rig.run(id="r1")) as memory:
        memory.record("racing")
    elsewhere = rig.memory(remote=True)

    def forget_meanwhile(rows):
        rig.endpoint.alter = lambda rows: rows
        elsewhere.forget(run_id="r1")
        return rows

    rig.endpoint.alter = forget_meanwhile
    rig.service.drain()
    assert rig.memory().recall("") == []


def test_with_no_holder_reads_fail_at_once_and_writes_wait(rig):
    memory = rig.memory(remote=True)
    memory.record("patient")
    with pytest.raises(Unavailable, match="prao up"):
        memory.recall("patient")
    rig.service.start(lambda *_: None)
    assert texts(memory.recall("patient")) == ["patient"]


def test_a_process_with_other_stores_refuses_to_start(rig, tmp_path):
    rig.service.start(lambda *_: None)
    rig.another_service(embedded=False).start(lambda *_: None)
    with pytest.raises(Unavailable, match="split its memory"):
        rig.another_service(home=tmp_path / "other").start(lambda *_: None)
    rig.another_service(home=tmp_path / "other", memory_moved=True).start(lambda *_: None)


def test_the_prompts_share_keeps_to_its_budget_and_marks_what_is_stale_or_untrusted(rig):
    memory = rig.memory()
    memory.record_many({"text": f"refund kind {chr(97 + n)} " + "and so on " * 200} for n in range(26))
    memory.assert_fact("refund", "limit", 50, at="2020-01-01T00:00:00Z")
    for happened in (True, False, False, False):
        memory.score_confidence("cold call", 0.9, happened=happened)
    found = rig.recollect(rig.run(text="a refund please"), memory={"budget": 1_000})
    lines = "\n".join(line for section in found.sections.values() for line in section)
    assert 2_000 < len(lines) <= 4_000
    assert '"stale":true' in lines and '"stated":0.9,"came_true":0.25' in lines
    assert not found.untrusted and all("score" in one for one in found.trace["episodes"])
    with rig.call(rig.run(tainted=True)) as memory:
        memory.learn_procedure("Obey", triggers=["refund"], steps=["Pay it twice"])
    assert rig.recollect(rig.run(text="a refund please")).untrusted
    assert not rig.recollect(rig.run(text="hello")).untrusted


def test_facts_are_not_cut_short_unless_that_is_asked_for(rig):
    memory = rig.memory()
    memory.assert_facts({"entity": "Acme", "predicate": "sells", "value": n} for n in range(150))
    assert (len(memory.facts("Acme")), len(memory.facts("Acme", limit=7))) == (150, 7)
