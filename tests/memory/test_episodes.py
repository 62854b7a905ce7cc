"""Episodic memory on Qdrant Edge, on qdrant-client's imitation, and on a server if one is named."""

import os
from contextlib import closing
from datetime import timedelta
from itertools import count
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from qdrant_client import QdrantClient

from prao.base.errors import InvalidInput, Unavailable
from prao.memory.episodes import Episodes
from prao.memory.episodes.edge import EdgeBackend
from prao.memory.episodes.server import ServerBackend
from prao.memory.records.questions import RecallForPrompt
from tests.support.episodes import NOW, real_embedder, serving_embeddings, write

SERVER = os.environ.get("PRAO_TEST_QDRANT_URL")
LAST_MONTH = NOW - timedelta(days=30)

pytestmark = pytest.mark.filterwarnings("ignore:Payload indexes have no effect")


@pytest.fixture(params=["edge", "imitation", *(["server"] if SERVER else [])])
def backend(request, tmp_path):
    if request.param == "edge":
        with closing(EdgeBackend(tmp_path / "episodes")) as backend:
            yield backend
    else:
        collection = f"test-{uuid4()}"
        with closing(QdrantClient(SERVER if request.param == "server" else ":memory:")) as client:
            yield ServerBackend(client, collection)
            client.delete_collection(collection)


@pytest.fixture
def episodes(backend):
    return Episodes(backend, real_embedder())


def recall(episodes, query="", spaces=("shop",), subject=None, **options):
    return episodes.recall(query, spaces=spaces, subject=subject, now=NOW, **options)


def ids(episodes, *args, **options):
    return [episode.id for episode in recall(episodes, *args, **options)]


def rates(episodes, by="approach", spaces=("shop",), subject=None, outcome="won", **options):
    found = episodes.rates(by, outcome=outcome, spaces=spaces, subject=subject, **options)
    return [(rate.value, rate.count, rate.rate) for rate in found]


def chatter():
    topics = ["weather", "football", "printer", "holiday", "parking", "lunch"]
    return [write(topic, f"We talked about the {topic}", days_ago=n + 1) for n, topic in enumerate(topics)]


def test_an_episode_comes_back_as_it_was_written(episodes):
    fields = {"cents": 10**30, "nested": {"list": [], "none": None}, "ratio": 0.1}
    given = write("D1:3/é", subject="ann", outcome=True, fields=fields, run_id="r", untrusted=True)
    episodes.add([given])
    [found] = recall(episodes, "something")
    assert found.model_dump(exclude={"score", "count"}) == given.model_dump(exclude={"space", "arrival"})


def test_an_empty_store_answers_with_nothing(episodes):
    episodes.add([])
    assert recall(episodes, "anything") == recall(episodes) == rates(episodes, last=5) == []
    assert episodes.forget(["shop"], "r") == episodes.erase(["shop"], "ann") == episodes.compact(NOW) == 0


def test_writing_twice_keeps_the_later_one(episodes):
    episodes.add([write("a", "first"), write("a", "second")])
    episodes.add([write("a", "third")])
    assert [episode.text for episode in recall(episodes, "first")] == ["third"]


def test_one_id_in_another_space_or_subject_is_another_episode(episodes):
    episodes.add([write("a"), write("a", space="desk"), write("a", subject="ann")])
    assert ids(episodes, spaces=["shop", "desk"]) == ["a", "a", "a"]


def test_recall_goes_by_meaning(episodes):
    episodes.add([write("vet", "Took the puppy to the vet", days_ago=99), *chatter()])
    assert ids(episodes, "sick dog", limit=1) == ["vet"]


def test_recall_finds_one_number_among_look_alikes(episodes):
    episodes.add([write(str(n), f"Refunded order {n} in full") for n in range(7_000, 7_040)])
    assert ids(episodes, "what became of order 7023?", limit=1) == ["7023"]


def test_of_two_equal_matches_the_newer_scores_higher(episodes):
    episodes.add([write("new", days_ago=1), write("old", days_ago=200)])
    newer, older = recall(episodes, "something")
    assert newer.id == "new" and newer.score > older.score


@pytest.mark.parametrize("when", ["in March", "on 3rd March 2025", "on March 3, 2025", "2025-03-03"])
def test_a_date_in_the_query_favours_that_time(episodes, when):
    episodes.add([write(str(days), "The server crashed", days_ago=days) for days in (10, 90, 150)])
    assert ids(episodes, f"What crashed {when}?", limit=1) == ["90"]


def test_an_episode_of_whoever_is_named_beats_one_that_mentions_them(episodes):
    episodes.add([write("ann", "Ann: Bob paints boats", days_ago=5), write("bob", "Bob: Ann paints boats")])
    assert ids(episodes, "What does Ann say of boats?", limit=1) == ["ann"]


@pytest.mark.parametrize(
    ("change", "lifted"), [({}, True), ({"subject": "bob"}, False), ({"run_id": "other"}, False)]
)
def test_an_answer_gains_from_the_question_just_before_it(episodes, change, lifted):
    question, answer = "Which violin did you buy in the end?", "The second one"
    episodes.add([*chatter(), write("twin", answer, days_ago=0.5), write("question", question)])
    episodes.add([write("answer", answer, **change)])
    score = {episode.id: episode.score for episode in recall(episodes, "violin bought")}
    assert (score["answer"] > score["twin"] + 0.3) == lifted


def test_a_blank_query_gives_the_newest_in_order_of_arrival(episodes):
    episodes.add([write("latest", days_ago=-1), *(write(str(n)) for n in range(9)), *chatter()])
    assert ids(episodes, " ", limit=4) == ["latest", "8", "7", "6"]


@pytest.mark.parametrize("query", ["", "something"])
def test_since_and_limit(episodes, query):
    episodes.add([write(str(days), days_ago=days) for days in range(4)])
    assert ids(episodes, query, since=NOW - timedelta(days=1)) == ["0", "1"]
    assert ids(episodes, query, limit=0) == ids(episodes, query, spaces=[]) == []


@pytest.mark.parametrize("name", ["plain", 'a.b[0] "x"', "", "space", "名前"])
def test_where_takes_any_name_and_tells_values_apart(episodes, name):
    values = [1, True, "1", 1.5, None, "", False, 0, 2**70, "x" * 5_000, ["a"], {"a": 1}]
    episodes.add([write("none"), *(write(str(n), fields={name: value}) for n, value in enumerate(values))])
    for n, value in enumerate(values):
        assert ids(episodes, "something", where={name: value}) == [str(n)]
    assert ids(episodes, where={name: 1.0}) == ["0"]


def test_where_joins_fields_and_outcome(episodes):
    episodes.add(
        [write(f"{size} {end}", outcome=end, fields={"size": size}) for size in "SL" for end in "+-"]
    )
    assert ids(episodes, "something", where={"size": "L", "outcome": "+"}) == ["L +"]


@pytest.mark.parametrize("bad", [{"limit": -1}, {"limit": "3"}, {"where": {"a": {1}}}, {"spaces": "shop"}])
def test_a_bad_read_is_refused(episodes, bad):
    with pytest.raises(InvalidInput):
        recall(episodes, "something", **bad)


def test_awkward_text_is_stored_and_found(episodes):
    found_by = {
        'She said "it\'s \\ fine"': '"it\'s \\ fine"',
        "title:(+apples -pears)^2 AND [a TO b]~": "title:(+apples",
        "'}) MATCH (n) DETACH DELETE n //": "DETACH DELETE",
        "*:*": "*:*",
        "🙂🙃": "🙂🙃",
        "nul\0inside": "nul\0inside",
        "明日は東京で会議をします": "会議",
        "我们下周在北京签合同": "北京",
        "ลูกค้าขอคืนเงินแล้ว": "คืนเงิน",
        "Клиент попросил возврат денег": "возврат",
        "طلب العميل استرداد المبلغ": "استرداد",
        "filler words go on " * 60_000 + "zeppelin": "the zeppelin",
    }
    episodes.add([*chatter(), *(write(str(n), text, days_ago=n + 10) for n, text in enumerate(found_by))])
    for text, query in found_by.items():
        assert recall(episodes, query, limit=1)[0].text == text
    episodes.add([write("empty", "")])
    assert recall(episodes, limit=1)[0].text == ""
    assert "empty" in ids(episodes, "\ud800 " + "long query " * 100_000, limit=50)


def pitches():
    """Twelve pitches, oldest first. The last four share one moment."""
    outcomes = ["won", "won", "lost", "won", "won", "lost", "lost", None, "lost", "won", "lost", "won"]
    return [
        write(
            str(n),
            f"Pitched to prospect {n}",
            days_ago=max(58 - n, 50),
            outcome=outcome,
            fields={"approach": ["call", "demo"][n % 2], "size": ["small", "large"][n % 3 == 0]},
            run_id=f"run-{n % 4}",
            subject="ann" if n < 6 else "bob",
        )
        for n, outcome in enumerate(outcomes)
    ]


def every_rate(episodes):
    return [
        rates(episodes, by, where=where, last=last, subject=subject)
        for by in ("approach", "outcome")
        for where in (None, {"size": "large"}, {"size": "small", "approach": "call"})
        for last in (None, 3, 7)
        for subject in (None, "ann")
    ]


def test_rates_are_per_value_and_best_first(episodes):
    episodes.add([*pitches(), write("no approach", outcome="won")])
    assert rates(episodes) == [("demo", 6, 4 / 6), ("call", 6, 2 / 6)]
    assert rates(episodes, where={"size": "large"}) == [("demo", 2, 1), ("call", 2, 0.5)]
    assert rates(episodes, last=3) == [("demo", 2, 1), ("call", 1, 0)]
    assert rates(episodes, where={"size": "large"}, last=2) == [("demo", 1, 1), ("call", 1, 0)]
    assert rates(episodes, last=0) == rates(episodes, "unknown") == []


def test_compaction_leaves_fewer_points_and_the_same_rates(episodes):
    episodes.add([*pitches(), write("recent", outcome="lost", fields={"approach": "demo"})])
    before = every_rate(episodes)
    assert episodes.compact(LAST_MONTH) == 11
    assert episodes.compact(LAST_MONTH) == 0
    assert episodes.count(["shop"], None) == 6
    assert every_rate(episodes) == before
    [digest] = recall(episodes, "prospect", subject="ann", where={"outcome": "won"})
    assert digest.count == 4 and "Pitched to prospect 3" in digest.text


def test_a_digest_does_not_make_untrusted_text_trusted(episodes):
    episodes.add([write(str(n), f"odd {n % 2}", days_ago=50, untrusted=n % 2) for n in range(4)])
    episodes.compact(LAST_MONTH)
    assert {("odd 1" in e.text, e.untrusted) for e in recall(episodes)} == {(True, True), (False, False)}


def test_compaction_can_spare_what_no_run_recorded(episodes):
    episodes.add([write(str(n), days_ago=50, run_id="r" if n > 1 else None) for n in range(5)])
    assert episodes.compact(LAST_MONTH, runs_only=True) == 3
    assert {"0", "1"} < set(ids(episodes))


def test_a_store_works_on_after_giving_back_the_room_of_many_episodes(episodes):
    episodes.add([write(str(n), days_ago=50, outcome="won", fields={"approach": "call"}) for n in range(250)])
    assert episodes.compact(LAST_MONTH) == 250
    assert sorted(digest.count for digest in recall(episodes, "something")) == [50, 100, 100]
    assert rates(episodes) == [("call", 250, 1)]


def test_writing_a_folded_episode_again_replaces_it(episodes):
    episodes.add(pitches())
    episodes.compact(LAST_MONTH)
    episodes.add([write("0", subject="ann", outcome="won", fields={"approach": "letter"})])
    assert rates(episodes, where={"approach": "call"}) == [("call", 5, 1 / 5)]


@pytest.mark.parametrize("step", ["put", "delete"])
def test_compaction_that_was_cut_short_counts_nothing_twice(episodes, backend, monkeypatch, step):
    def die(*_):
        raise Unavailable("cut short")

    episodes.add(pitches())
    before = every_rate(episodes)
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(backend, step, die)
        episodes.compact(LAST_MONTH)
    assert every_rate(episodes) == before
    assert episodes.forget(["shop"], "run-0") == 3
    episodes.compact(LAST_MONTH)
    assert sum(episode.count for episode in recall(episodes, limit=50)) == 9


@pytest.mark.parametrize("compacted", [False, True])
def test_forget_and_erase_remove_their_own_and_no_more(episodes, compacted):
    episodes.add(
        [*pitches(), write("general"), write("elsewhere", space="desk", subject="bob", run_id="run-0")]
    )
    if compacted:
        episodes.compact(LAST_MONTH)
    assert episodes.forget(["shop"], "run-0") == 3
    assert episodes.erase(["shop"], "bob") == 5
    assert rates(episodes) == [("demo", 3, 2 / 3), ("call", 1, 0)]
    text = " ".join(episode.text for episode in recall(episodes, limit=50))
    assert [n for n in range(12) if f"prospect {n}" in text] == [1, 2, 3, 5]
    assert ids(episodes, subject="bob", spaces=["shop", "desk"]) == ["elsewhere", "general"]


@pytest.mark.parametrize("compacted", [False, True])
def test_remove_takes_the_named_episodes_of_one_subject(episodes, compacted):
    episodes.add(pitches())
    if compacted:
        episodes.compact(LAST_MONTH)
    episodes.remove("shop", "ann", ["0", "1", "6", "unknown"])
    episodes.remove("shop", None, ["2"])
    assert rates(episodes) == [("demo", 5, 3 / 5), ("call", 5, 1 / 5)]


def test_another_model_is_refused_until_reembedding_has_finished(episodes, backend):
    episodes.add([*pitches(), *(write(f"n{n}", f"note {n}") for n in range(140))])
    episodes.compact(LAST_MONTH)
    with serving_embeddings() as endpoint:
        changed = Episodes(backend, endpoint.embedder())
        for refused in (lambda: changed.add([write("x")]), lambda: recall(changed, "note")):
            with pytest.raises(Unavailable, match="prao memory reembed"):
                refused()
        assert rates(changed) == rates(episodes) != []
        replies = count()
        endpoint.alter = lambda rows: rows if next(replies) < 4 else None
        with pytest.raises(Unavailable, match="503"):
            changed.reembed()
        for half_done in (episodes, changed):
            with pytest.raises(Unavailable, match="prao memory reembed"):
                recall(half_done, "note")
        endpoint.alter = lambda rows: rows
        total = changed.count(["shop"], None)
        assert 0 < changed.reembed() < total
        assert changed.reembed() == 0
        assert len(recall(changed, "unheard of", limit=500)) == total
        assert ids(changed, "note 77", limit=1) == ["n77"]
    with pytest.raises(Unavailable, match="words-16"):
        recall(episodes, "note")


def test_other_spaces_do_not_move_scores(episodes):
    episodes.add([write("a", "red kettle", days_ago=1), write("b", "blue teapot")])
    before = {episode.id: episode.score for episode in recall(episodes, "kettle teapot")}
    episodes.add([write(str(n), "kettle", space="desk") for n in range(20)])
    after = {episode.id: episode.score for episode in recall(episodes, "kettle teapot")}
    assert after == pytest.approx(before, abs=1e-4)


SPACES = st.sampled_from(["a", "a/", "A", "a b"])
SUBJECTS = st.sampled_from([None, "", "null", "ann"])


@settings(max_examples=25, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    written=st.lists(
        st.tuples(SPACES, SUBJECTS, st.sampled_from("123")), min_size=8, max_size=20, unique=True
    ),
    readable=st.lists(SPACES, min_size=1, max_size=2),
    subject=SUBJECTS,
    compacted=st.booleans(),
    erased=st.tuples(SPACES, SUBJECTS.filter(lambda subject: subject is not None)),
)
def test_nothing_crosses_spaces_or_subjects(episodes, written, readable, subject, compacted, erased):
    """All share one moment, one run and a few ids, so each is a would-be neighbour or twin of the rest."""
    fresh = str(uuid4())
    episodes.add(
        [
            write(id, f"secret <{n}>", space=fresh + space, subject=about, fields={"n": n}, run_id="r")
            for n, (space, about, id) in enumerate(written)
        ]
    )
    if compacted:
        episodes.compact(NOW + timedelta(days=1))
    episodes.erase([fresh + erased[0]], erased[1])
    allowed = {
        n
        for n, (space, about, _) in enumerate(written)
        if space in readable and (subject is None or about in (subject, None)) and (space, about) != erased
    }
    scope = {"spaces": [fresh + space for space in readable], "subject": subject}
    for query in ("secret", ""):
        text = " ".join(episode.text for episode in recall(episodes, query, limit=50, **scope))
        assert {n for n in range(len(written)) if f"<{n}>" in text} == allowed
    assert {value for value, _, _ in rates(episodes, "n", **scope)} == allowed
    episodes.forget([fresh + space for space, _, _ in written], "r")


@pytest.mark.parametrize("query", ["", "something"])
def test_one_runs_actions_can_be_left_out(episodes, query):
    action = {"fields": {"tool": "pay"}}
    episodes.add([write("own", run_id="r", **action), write("kept", run_id="r"), write("other", **action)])
    assert sorted(ids(episodes, query, without_actions_of="r")) == ["kept", "other"]


def test_a_prompt_gets_repeats_once_and_none_of_its_own_runs_actions(episodes):
    def action(run, text):
        return write(f"{run}/c1", text, run_id=run, fields={"tool": "ship"})

    episodes.add([write("lesson", "Wrap glass twice"), action("odd", "Lost"), action("own", "Held")])
    episodes.add([action(f"r{n}", f"Shipped parcel {n}") for n in range(50)])
    reading = {"tenant": None, "spaces": ["shop"], "subject": None, "after": None, "now": NOW}
    asked = RecallForPrompt(**reading, query="Ship a parcel", runs=["own"], decided=None, until=NOW)
    found = [(episode.text[:4], episode.count) for episode in episodes.for_prompt(asked)]
    assert found == [("Wrap", 1), ("Ship", 50), ("Lost", 1)]
