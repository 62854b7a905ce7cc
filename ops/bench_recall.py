"""Evidence recall@10 on LoCoMo (Maharana et al., ACL 2024), which is not shipped with prao.

    python ops/bench_recall.py PATH/locomo.json [--fields] [--cross-validate]

Each turn is one episode, "Speaker: words", at the time of its session, and each conversation is a subject.
Questions of categories 1 to 4 go to a client's `recall`, and each scores the share of its evidence turns
among the ten recalled. `--cross-validate` chooses the ranking's weights on all conversations but one, and
scores that one.
"""

import argparse
import json
import sys
from dataclasses import fields, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from statistics import mean

from prao.memory.episodes.ranking import Weights
from prao.testing import Harness

AGENTS = Path(__file__).resolve().parent / "bench_agents"
TARGET = 0.77
UNTUNED = Weights(meaning=1, follows=0.5, precedes=0.5, second=0.5, label=0.25, length=0.25)


def turns(conversation, with_fields):
    for name, session in conversation.items():
        if isinstance(session, list):
            at = datetime.strptime(f"{conversation[f'{name}_date_time']} Z", "%I:%M %p on %d %B, %Y %z")
            for turn in session:
                given = {"id": turn["dia_id"], "text": f"{turn['speaker']}: {turn['text']}", "at": at}
                yield given | (
                    {"fields": {"speaker": turn["speaker"], "session": name}} if with_fields else {}
                )


def questions(sample):
    ids = {turn["id"] for turn in turns(sample["conversation"], False)}
    return [
        (asked["question"], set(asked["evidence"]))
        for asked in sample["qa"]
        if asked["category"] <= 4 and asked["evidence"] and ids.issuperset(asked["evidence"])
    ]


def recalled_shares(memory, subject, asked):
    return [
        len(evidence & {episode.id for episode in memory.recall(question, subject=subject)}) / len(evidence)
        for question, evidence in asked
    ]


def choose_weights(score):
    """Starting from round numbers, raise or lower each weight in turn by half while that helps."""
    best = UNTUNED
    for name in (field.name for field in fields(Weights) if field.name != "recency"):
        for factor in (1.5, 1 / 1.5):
            while score(tried := replace(best, **{name: getattr(best, name) * factor})) > score(best):
                best = tried
    return best


def cross_validate(harness, asked):
    store = harness._memory._holder.episodes  # The weights are no setting, so only this reaches them.

    @cache
    def shares(weights, name):
        store.weights = weights
        return recalled_shares(harness.memory("remembering"), name, asked[name])

    held_out = []
    for name in asked:
        others = asked.keys() - {name}
        weights = choose_weights(lambda w, others=others: mean(s for o in others for s in shares(w, o)))
        held_out += shares(weights, name)
        print(f"{name} held out: {mean(shares(weights, name)):.3f} with {weights}")
    print(f"held out, all: {mean(held_out):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--fields", action="store_true", help="also record speaker and session as fields")
    parser.add_argument("--cross-validate", action="store_true")
    options = parser.parse_args()
    samples = json.loads(options.data.read_text())
    asked = {sample["sample_id"]: questions(sample) for sample in samples}
    with Harness(AGENTS) as harness:
        memory, shares = harness.memory("remembering"), []
        for sample in samples:
            name = sample["sample_id"]
            memory.record_many(
                turn | {"subject": name} for turn in turns(sample["conversation"], options.fields)
            )
            shares += (own := recalled_shares(memory, name, asked[name]))
            print(f"{name}: {mean(own):.3f} over {len(own)} questions")
        print(f"evidence recall@10: {mean(shares):.3f} over {len(shares)} questions (target {TARGET})")
        if options.cross_validate:
            cross_validate(harness, asked)
    return 0 if mean(shares) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
