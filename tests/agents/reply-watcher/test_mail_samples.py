"""The rules on real, labelled mail."""

import pytest

from ops.bench_mail_reading import bounces, marked, mime, replies
from tests.support.needs import shared_data


@pytest.mark.parametrize(
    ("score", "floors"),
    [
        (bounces, {"kind": 0.97, "recipient": 0.95, "hard or soft": 0.9, "other mail left alone": 1}),
        (mime, {"read, and no bounce": 1, "subject": 1}),
        (replies, {"reply (talon)": 0.9, "reply (github)": 1, "reply (discourse)": 1}),
    ],
)
def test_the_rules_keep_their_scores(score, floors):
    marks = marked(score(shared_data(f"email-{score.__name__}")))
    for measure, floor in floors.items():
        assert sum(marks[measure].values()) / len(marks[measure]) >= floor, measure
