"""What semantic memory promises, on SQLite and on a real Neo4j."""

import re
import signal
import sqlite3
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from itertools import permutations
from uuid import uuid4

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from neo4j import GraphDatabase

from prao.base.errors import InvalidInput, NewerFormat, Unavailable
from prao.base.settings import Settings
from prao.memory.facts import open_facts
from prao.memory.records.facts import FactWrite
from tests.support.needs import ROOT
from tests.support.neo4j import neo4j  # noqa: F401
from tests.support.waiting import free_port

NOW = datetime(2030, 6, 1, tzinfo=UTC)
on_sqlite = pytest.mark.parametrize("config", ["sqlite"], indirect=True)
on_neo4j = pytest.mark.parametrize("config", ["neo4j"], indirect=True)


class Trigrams:
    """Embeds by spelling, so that a test can tell which texts are near."""

    def __init__(self, size=96, calls=10**9):
        self.name, self.size, self.calls = f"trigrams-{size}", size, calls

    def embed(self, texts):
        self.calls -= 1
        if self.calls < 0:
            raise Unavailable("The embedding model failed.")
        rows = np.full((len(texts), self.size), 0.001, np.float32)
        for row, text in zip(rows, texts, strict=True):
            for trigram in re.findall("(?=(...))", text[:1200].lower()):
                row[zlib.crc32(trigram.encode(errors="replace")) % self.size] += 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture(params=["sqlite", "neo4j"])
def config(request, tmp_path):
    server = request.getfixturevalue("neo4j") if request.param == "neo4j" else None
    return Settings(
        _env_file=None,
        home=tmp_path,
        namespace=uuid4().hex,
        neo4j_url=server and server.url,
        neo4j_user="neo4j",
        neo4j_password=server and server.password,
    )


@pytest.fixture
def reopen(config):
    with ExitStack() as stack:
        yield lambda embedder=None, **changes: stack.enter_context(
            closing(open_facts(config.model_copy(update=changes), embedder or Trigrams()))
        )


@pytest.fixture
def store(reopen):
    return reopen()


def ago(days):
    return NOW - timedelta(days=days)


def fact(entity, predicate, value, **more):
    given = {"id": uuid4().hex, "space": "s", "at": NOW} | more
    return FactWrite(entity=entity, predicate=predicate, value=value, **given)


def read(store, entity=None, **asked):
    return store.facts(entity, **{"spaces": ["s"], "now": NOW} | asked)


def values(store, entity=None, **asked):
    return [found.value for found in read(store, entity, **asked)]


def cypher(config, query):
    with GraphDatabase.driver(config.neo4j_url, auth=("neo4j", config.neo4j_password)) as driver:
        return [record.data() for record in driver.execute_query(query, namespace=config.namespace).records]


def test_an_empty_store_has_no_facts(store):
    assert read(store) == read(store, "Acme") == read(store, query="Acme") == []
    assert store.forget(["s"], "run") == store.erase(["s"], "ann") == store.reembed() == 0


def test_a_fact_comes_back_whole_from_another_connection(store, reopen):
    write = fact(
        "Acme", "plan", "pro", subject="ann", run_id="r", source="crm", untrusted=True, confidence=0.8
    )
    store.add([write])
    [found] = read(reopen(), "Acme")
    assert found.model_dump() == write.model_dump(exclude={"space"}) | {"stale": False, "score": None}


def test_values_keep_their_type(store):
    kinds = [1, 1.0, "1", True, None, "null", 2**70, [], {}, [1, "a"], {"a": {"b": None}}, -0.5, "", " "]
    store.add([fact("x", "is", value) for value in kinds])
    assert sorted(map(repr, values(store, "x"))) == sorted(map(repr, kinds))


def test_one_id_is_kept_once_in_each_space(store):
    store.add([fact("x", "is", n, id="same", run_id="r") for n in (1, 2)])
    store.add([fact("x", "is", 3, id="same", run_id="r"), fact("x", "is", 4, id="same", space="t")])
    assert (values(store, "x"), values(store, "x", spaces=["t"])) == ([1], [4])
    assert store.forget(["s"], "r") == 1


def test_confidence_decays_by_predicate_and_stale_facts_are_returned(store):
    store.add([fact("Acme", "city", "Oslo", at=ago(90)), fact("Acme", "Head count", 9, at=ago(60))])
    found = read(store, "Acme", half_lives={"head_count": 30 * 86_400})
    assert [(round(one.confidence, 3), one.stale) for one in found] == [(0.25, True), (0.707, False)]


def test_asserting_again_refreshes_and_lists_once(store):
    store.add(
        [fact("Ann", "works_at", "ACME", at=ago(1)), fact("ann", "works at", "Acme, Inc.", at=ago(400))]
    )
    assert [(one.at, one.stale) for one in read(store, "Ann")] == [(ago(1), False)]
    assert [(one.at, one.stale) for one in read(store, "Ann", as_of=ago(2))] == [(ago(400), True)]


def test_the_newest_exclusive_fact_holds_whatever_the_order(store):
    for number, order in enumerate(permutations([("free", 30), ("pro", 20), ("free", 10)])):
        name = f"customer {number}"
        for plan, days in order:
            store.add([fact(name, "plan", plan, at=ago(days), exclusive=True)])
        history = [values(store, name, as_of=ago(days)) for days in (31, 30, 20, 11, 0)]
        assert history == [[], ["free"], ["pro"], ["pro"], ["free"]]
    assert values(store, "pro") == []
    assert set(values(store, query="customer plan pro")) == set(values(store)) == {"free"}


def test_an_exclusive_fact_replaces_only_older_values_of_its_predicate(store):
    store.add([fact("x", "tag", "old", at=ago(3)), fact("x", "city", "Oslo", at=ago(4))])
    store.add([fact("x", "tag", "only", at=ago(2), exclusive=True), fact("x", "tag", "new", at=ago(1))])
    assert values(store, "x") == ["new", "only", "Oslo"]


def test_of_two_dated_alike_the_second_holds_even_after_a_replay(store):
    writes = [fact("x", "plan", plan, exclusive=True) for plan in "cab"]
    store.add(writes)
    store.add(writes[:1])
    assert values(store, "x") == ["b"]


def test_a_fact_dated_ahead_waits_for_its_time(store):
    store.add(
        [fact("x", "plan", "now", exclusive=True), fact("x", "plan", "next", at=ago(-9), exclusive=True)]
    )
    assert (values(store, "x"), values(store, "x", now=ago(-10))) == (["now"], ["next"])


def test_nothing_is_superseded_across_subjects(store):
    owners = ["ann", "bob", None]
    store.add([fact("x", "plan", n, subject=owner, exclusive=True) for n, owner in enumerate(owners)])
    assert (values(store, "x", subject="ann"), values(store, "x")) == ([2, 0], [2, 1, 0])


def test_hops_go_both_ways_across_spellings_and_spaces(store):
    store.add([fact("Ann", "works_at", "Acmé, Inc."), fact("ACME", "in", "Oslo", space="shared")])
    store.add([fact("Bob", "lives_in", "oslo"), fact("Bob", "knows", "Bob"), fact("Cy", "age", 3)])
    reached = [
        [one.predicate for one in read(store, "ann", hops=n, spaces=["s", "shared"])] for n in (1, 2, 9)
    ]
    assert reached == [["works_at"], ["works_at", "in"], ["works_at", "in", "lives_in", "knows"]]


def test_hops_do_not_pass_through_a_hidden_or_superseded_edge(store):
    store.add([fact("a", "to", "b", subject="bob"), fact("b", "is", "beyond")])
    store.add([fact("a", "at", "b", at=ago(1)), fact("a", "at", "c", exclusive=True)])
    assert values(store, "a", hops=3, subject="ann") == ["c"]


def test_a_limit_keeps_an_entitys_own_facts_and_is_not_used_up_by_history(store):
    store.add([fact("Acme", "city", "Oslo", at=ago(9)), *(fact(f"p{n}", "at", "Acme") for n in range(20))])
    store.add([fact("Acme", "visits", n, at=ago(1), exclusive=True) for n in range(300)])
    assert values(store, "Acme", limit=3) == [299, "Oslo", "Acme"]
    assert values(store, query="Acme visits 7", limit=1) == [299]


def test_a_query_finds_by_similarity_and_by_name(store):
    store.add([fact("Qx", "rank", 7), fact("Ann", "prefers", "morning deliveries"), fact("東京", "人口", 14)])
    store.add([fact(f"supplier {n}", "tell", "me all that we know about it") for n in range(30)])
    assert values(store, query="a delivery in the morning", limit=1) == ["morning deliveries"]
    assert values(store, query="And what of Q.X.'s?", limit=1) == [7]
    assert values(store, query="明日は東京へ行きますか", limit=1) == [14]
    assert values(store, "Qx", query="morning deliveries") == [7]


def test_a_query_finds_an_old_fact_of_a_busy_entity(store):
    store.add([fact("Acme", "billing_contact", "Marguerite", at=ago(9))])
    store.add([fact("Acme", "order", n) for n in range(150)])
    assert values(store, "Acme", query="who is the billing contact", limit=1) == ["Marguerite"]


@pytest.mark.parametrize("crowd", [0, 400])
def test_nearer_facts_of_another_space_do_not_crowd_out_the_answer(store, monkeypatch, crowd):
    monkeypatch.setattr("prao.memory.facts.neo4j_store._MANY", 1)  # so that Neo4j's index is asked
    store.add([fact(f"n{n}", "likes", "green tea", space="other") for n in range(crowd)])
    store.add([fact("Ann", "drinks", "tea")])
    assert values(store, query="likes green tea", limit=1) == ["tea"]


AWKWARD = {
    "quotes": 'O\'Neil said "no" \\ `x`',
    "lucene": "a AND (b OR c*) ~2 field:[1 TO 9]^4 /",
    "cypher": "'}) DETACH DELETE n // $limit <holds>",
    "sql": "'; DROP TABLE facts; -- %_ :limit",
    "nul": "a\x00b",
    "empty": "",
    "marks": "?!",
    "scripts": "Привет مرحبا 你好 🙂",
    "long": "long " * 60_000,
}


@pytest.mark.parametrize("text", AWKWARD.values(), ids=AWKWARD)
def test_text_is_stored_and_found_as_text(store, text):
    everywhere = {"space": text, "subject": text, "run_id": text, "source": text, "id": f"{text}."}
    store.add([fact(text, text, text, **everywhere), fact("a", "is", "bystander", space=text)])
    [found] = read(store, text, spaces=[text], subject=text)
    assert {found.entity, found.predicate, found.value, found.subject, found.source} == {text}
    assert text in values(store, query=text, spaces=[text])
    assert store.forget([text], text) == 1
    assert values(store, spaces=[text]) == ["bystander"]


def test_bad_reads_are_refused(store):
    for asked in ({"hops": 0}, {"hops": 11}, {"limit": 0}, {"limit": 10**9}):
        with pytest.raises(InvalidInput, match="hops from 1"):
            read(store, "x", **asked)
    assert read(store, "\ud800") == read(store, query="\ud800") == []


def test_forgetting_a_run_restores_what_it_superseded_or_refreshed(store):
    store.add([fact("x", "plan", "free", at=ago(9), exclusive=True), fact("x", "city", "Oslo", at=ago(8))])
    store.add([fact("x", "plan", "pro", exclusive=True, run_id="r"), fact("x", "city", "Oslo", run_id="r")])
    store.add([fact("x", "plan", "kept", space="t", run_id="r")])
    assert store.forget(["s"], "r") == 2
    assert [(one.value, one.at) for one in read(store, "x")] == [("Oslo", ago(8)), ("free", ago(9))]
    assert values(store, "x", spaces=["t"]) == ["kept"]


def test_erasing_a_subject_leaves_no_name_or_vector(store, config):
    store.add(
        [fact("zanzibar", "knows", "quixote", subject="ann"), fact("zanzibar", "age", 3, subject="ann")]
    )
    store.add([fact("x", "is", "bob's", subject="bob"), fact("x", "is", "general")])
    assert store.erase(["s"], "ann") == 2
    assert sorted(values(store, query="zanzibar knows quixote")) == ["bob's", "general"]
    if config.neo4j_url:
        assert cypher(config, "MATCH (n:PraoEntity) WHERE n.name IN ['zanzibar', 'quixote'] RETURN n") == []
        assert cypher(config, "MATCH (n:PraoEntity) WHERE NOT EXISTS { (n)--() } RETURN n") == []
    else:
        kept = b"".join(path.read_bytes() for path in config.home.glob("facts/*"))
        assert b"general" in kept and b"zanzibar" not in kept
        with closing(sqlite3.connect(next(config.home.glob("facts/*.sqlite3")))) as db:
            assert db.execute("SELECT count(*) FROM vectors").fetchone() == (2,)


def test_concurrent_writers_lose_and_repeat_nothing(reopen):
    writes = [fact("x", "count", n, at=ago(40 - n), exclusive=True, run_id="r") for n in range(40)]

    def work(number):
        store = reopen()
        for start in range(0, 40, 10):
            store.add([*writes[start : start + 10][:: (-1) ** number], fact("x", "noise", 0, run_id="noise")])
            store.forget(["s"], "noise")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert values(reopen(), "x") == [39]
    assert reopen().forget(["s"], "r") == 40


def test_a_change_of_model_is_refused_until_reembedded(store, reopen):
    store.add([fact("Ann", "prefers", "morning deliveries"), *(fact("n", "is", n) for n in range(300))])
    changed = reopen(Trigrams(64))
    assert read(reopen(Trigrams(64), namespace="another"), query="Ann") == []
    for refused in (lambda: read(changed, query="x"), lambda: changed.add([fact("x", "is", 1)])):
        with pytest.raises(Unavailable, match="`prao memory reembed`"):
            refused()
    with pytest.raises(Unavailable, match="model failed"):
        reopen(Trigrams(64, calls=2)).reembed()
    for half_done in (store, changed):
        with pytest.raises(Unavailable, match="not finished"):
            half_done.check()
    assert changed.reembed() == 301
    assert values(changed, query="a delivery in the morning", limit=1) == ["morning deliveries"]


def test_a_newer_format_is_refused(store, reopen, config):
    store.add([fact("x", "is", 1)])
    if config.neo4j_url:
        cypher(config, "MATCH (store:PraoStore {namespace: $namespace}) SET store.format = 99")
    else:
        with closing(sqlite3.connect(next(config.home.glob("facts/*.sqlite3")))) as db:
            db.execute("PRAGMA user_version = 99")
    with pytest.raises(NewerFormat):
        read(reopen(), "x")


NAMES = st.sampled_from("abcd")
SPACES = st.sampled_from(["", "t", "t:a"])
SUBJECTS = st.sampled_from([None, "", "a", "null"])


@settings(
    derandomize=True,
    max_examples=15,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    edges=st.lists(st.tuples(SPACES, SUBJECTS, NAMES, NAMES, st.booleans()), min_size=12, max_size=30),
    spaces=st.sets(SPACES, min_size=1, max_size=2),
    subject=SUBJECTS,
    start=NAMES,
    hops=st.integers(1, 3),
)
def test_what_a_reader_may_not_see_changes_nothing_that_it_reads(reopen, edges, spaces, subject, start, hops):
    writes = [
        fact(head, "to", tail, space=space, subject=owner, exclusive=exclusive)
        for space, owner, head, tail, exclusive in edges
    ]
    visible = [w for w in writes if w.space in spaces and (subject is None or w.subject in (subject, None))]
    crowded, alone = reopen(namespace=uuid4().hex), reopen(namespace=uuid4().hex)
    crowded.add(writes)
    alone.add(visible)
    assert bool(read(alone, spaces=list(spaces), subject=subject)) == bool(visible)
    for asked in ({"entity": start, "hops": hops}, {"query": f"{start} to", "hops": hops}, {}):
        asked |= {"spaces": list(spaces), "subject": subject}
        assert read(crowded, **asked) == read(alone, **asked)
    crowded.close()
    alone.close()


KILLED_WRITER = """
import os, sys
from tests.memory.test_facts import Settings, Trigrams, fact, open_facts
store = open_facts(Settings.model_validate_json(sys.argv[1]), Trigrams())
store.add([fact("x", "is", "kept")])
os.kill(os.getpid(), 9)
"""


@on_sqlite
def test_a_write_outlives_its_killed_writer(store, config):
    writer = subprocess.run([sys.executable, "-c", KILLED_WRITER, config.model_dump_json()], cwd=ROOT)
    assert (writer.returncode, values(store, "x")) == (-signal.SIGKILL, ["kept"])


@on_sqlite
def test_a_damaged_file_is_unavailable(store, config):
    (config.home / "facts").mkdir()
    (config.home / "facts" / f"{config.namespace}.sqlite3").write_text("not a database, " * 99)
    with pytest.raises(Unavailable, match="cannot be used"):
        read(store, "x")


@on_neo4j
def test_wrong_settings_are_unavailable_and_keep_the_password_secret(reopen, config):
    in_url = config.neo4j_url.replace("//", "//neo4j:hunter2@")
    for changes in ({"neo4j_password": "hunter2"}, {"neo4j_url": in_url}):
        with pytest.raises(Unavailable, match="PRAO_NEO4J_") as refusal:
            read(reopen(**changes), "x")
        assert "hunter2" not in str(refusal.value)


@on_neo4j
def test_a_server_that_hangs_or_is_gone_is_unavailable(store, reopen, neo4j):  # noqa: F811
    first, second = fact("x", "is", 1), fact("x", "is", 2)
    store.add([first])
    neo4j.process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(Unavailable):
            read(store, "x")
    finally:
        neo4j.process.send_signal(signal.SIGCONT)
    gone = reopen(neo4j_url=f"bolt://127.0.0.1:{free_port()}")
    for call in (lambda: read(gone, "x"), lambda: gone.add([second]), lambda: gone.erase(["s"], "ann")):
        with pytest.raises(Unavailable, match="PRAO_NEO4J_URL"):
            call()
    store.add([second])
    assert values(store, "x") == [2, 1]
