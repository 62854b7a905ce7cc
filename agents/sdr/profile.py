"""The ideal customer profile, and how well a contact fits it."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from prao.connectors.crm import Contact

from .countries import country_code

_SHORT_FOR = {
    r"vice president|[se]vp": "vp",
    r"chief (\w)\w+ officer": r"c\1o",
    r"\bops\b": "operations",
    r"\b(?:of|the|and|for)\b": "",
}


@dataclass(frozen=True)
class Fit:
    score: float
    fits: bool
    reasons: list[str]


class Profile(BaseModel, extra="forbid"):
    titles: list[str] = []
    not_titles: list[str] = []
    industries: list[str] = []
    countries: list[str] = []
    min_employees: int | None = None
    max_employees: int | None = None
    min_score: Annotated[float, Field(ge=0, le=1)] = 0.6

    def fit(self, contact: Contact) -> Fit:
        """The share of the criteria that it meets. One that is not known counts half."""
        if _names(contact.title, self.not_titles):
            return Fit(0, False, [f"title {contact.title} is ruled out"])
        size, most = contact.employees, self.max_employees
        sized = size is not None and (self.min_employees or 0) <= size <= (size if most is None else most)
        placed = country_code(contact.country or "") in map(country_code, self.countries)
        criteria = [
            ("title", self.titles, contact.title, _names(contact.title, self.titles)),
            ("industry", self.industries, contact.industry, _names(contact.industry, self.industries)),
            ("headcount", self.min_employees or most, size, sized),
            ("country", self.countries, contact.country, placed),
        ]
        marks = [_mark(name, value, met) for name, stated, value, met in criteria if stated]
        if not marks:
            return Fit(1, True, ["no profile is set, so everyone fits"])
        score = round(sum(points for points, _ in marks) / len(marks), 2)
        return Fit(score, score >= self.min_score, [reason for _, reason in marks])


def _mark(name: str, value: object, met: bool) -> tuple[float, str]:
    if value is None:
        return 0.5, f"{name} is not known"
    return float(met), f"{name} {value} {'fits' if met else 'does not fit'}"


def _names(text: str | None, phrases: list[str]) -> bool:
    """Whether it has all the words of one phrase: `VP Sales` is in `Vice President of Global Sales`."""
    return any(_words(text or "") >= wanted for phrase in phrases if (wanted := _words(phrase)))


def _words(text: str) -> set[str]:
    plain = " ".join(re.findall(r"\w+", text.casefold()))
    for long, short in _SHORT_FOR.items():
        plain = re.sub(long, short, plain)
    return set(plain.split())


def segment_of(contact: Contact) -> str:
    """Prospects who are alike enough for one approach to work on them all."""
    words = _words(contact.title or "")
    if words & {"founder", "owner", "president", "vp", "chief"} or any(map(_is_chief, words)):
        rank = "executives"
    else:
        rank = "managers" if words & {"head", "director", "manager", "lead"} else "others"
    return f"{rank} in {(contact.industry or 'any industry').casefold()}"


def _is_chief(word: str) -> bool:
    return re.fullmatch(r"c\w{1,2}o", word) is not None
