"""Whatever is written, each reader finds exactly what its tenant, agent and subject may see."""
# ruff: noqa: F811

from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.memory_rig import embeddings, rig  # noqa: F401

# Names that a key, a pattern or a prefix could confuse.
TENANTS = st.sampled_from([None, "a", "a:b", "a/agent", "*", "A"])
SUBJECTS = st.sampled_from([None, "ann", "ann:x", "Ann", "*", "none", "any", 'a","b', "null"])
PLACES = st.tuples(TENANTS, st.sampled_from(["x", "xy"]), SUBJECTS)
EXAMPLES = count()


def found_by(memory, words):
    two_hops = memory.facts("hub", hops=2)
    return {
        "episodes": {episode.text for episode in memory.recall("something", limit=100)},
        "rates": {rate.value for rate in memory.rates("word", outcome="won")},
        "facts": {fact.value for fact in memory.facts(query="spoke", limit=100)} - {"spoke"},
        "hops": {fact.value for fact in two_hops} - {"spoke"},
        "procedures": {procedure.name for procedure in memory.procedures("trigger")},
        "seen": set(words) - set(memory.seen("ids").new(words)),
        "learned": set(filter(memory.learned("words").match, words)),
    }


@settings(derandomize=True, max_examples=20, deadline=None, suppress_health_check=list(HealthCheck))
@given(places=st.lists(PLACES, min_size=3, max_size=6), stranger=PLACES)
def test_nothing_crosses_tenants_agents_or_subjects(rig, places, stranger):
    example = next(EXAMPLES)
    written = {f"word{number}": place for number, place in enumerate(places)}
    for word, (tenant, agent, subject) in written.items():
        with rig.call(rig.run(f"e{example}{agent}", tenant, subject=subject)) as memory:
            memory.record(word, outcome="won", fields={"word": word})
            memory.assert_fact("hub", "has", "spoke")
            memory.assert_fact("spoke", "knows", word)
            memory.learn_procedure(word, triggers=["trigger"], steps=["step"])
            memory.seen("ids").add([word])
            memory.learned("words").add(word)
    for tenant, agent, subject in {*places, stranger, (*places[0][:2], stranger[2])}:
        own = {word: place[2] for word, place in written.items() if place[:2] == (tenant, agent)}
        allowed = {word for word, owner in own.items() if owner in (None, subject)}
        run = rig.run(f"e{example}{agent}", tenant, subject=subject, text="trigger")
        with rig.call(run) as memory:
            assert all(found == allowed for found in found_by(memory, list(written)).values())
        prompt = str(rig.recollect(run).sections)
        assert {word for word in written if word in prompt} == allowed
        with rig.call(run, memory={"scope": "agent"}) as memory:
            assert all(found == set(own) for found in found_by(memory, list(written)).values())
