"""A question's text, taken apart for reading. It was written for a model, with its input as JSON."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from prao.base.errors import InvalidInput
from prao.base.values import MIB, checked, parse_json
from prao.run.escalations import Escalation

_LONGEST_TITLE = 140
# A full stop does not end a title, since it may belong to "Dr." or "Inc.".
_TITLE = re.compile(r".*?\?(?=\s|$)|.*")
_NUMBER = re.compile(r"^(\d+)\. ", re.MULTILINE)


@dataclass(frozen=True)
class Question:
    title: str
    rest: str
    material: Any
    """What is to be judged, or None."""


def question_in(text: str) -> Question:
    asked, material = text.strip(), None
    before, _, last = asked.rpartition("\n")
    if before and last.startswith(("{", "[")):
        with suppress(ValueError, InvalidInput):  # a long one is cut short, and stays text
            material, asked = checked(parse_json(last), "The input", MIB), before
    title = _TITLE.findall(asked[: _LONGEST_TITLE + 1])[0]
    if len(title) > _LONGEST_TITLE:
        return Question(f"{title[:_LONGEST_TITLE]}…", asked, material)
    return Question(title, asked.removeprefix(title).strip(), material)


def numbered_in(text: str, count: int) -> list[Question]:
    """The items of one question about many. None, if an item's own text makes their bounds doubtful."""
    lead, *pieces = _NUMBER.split(text)
    plain = pieces[::2] == [str(number) for number in range(1, count + 1)]
    only_a_title = question_in(lead).title == lead.strip()
    return list(map(question_in, pieces[1::2])) if plain and only_a_title else []


def is_batch(escalation: Escalation) -> bool:
    """Whether it asks several of a playbook's questions at once, to be answered as a list."""
    asks_for_a_list = (escalation.question or "").startswith("Answer with a list of")
    return escalation.reason == "question" and asks_for_a_list and "maxItems" in (escalation.schema or {})


def is_about_many(escalation: Escalation) -> bool:
    """Whether it stands for all the runs that wait for a worker or a model, and not for one run."""
    return escalation.reason == "no_worker" or escalation.parked_runs > 0
