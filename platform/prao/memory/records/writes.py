"""Changes to memory. A step commits its own together with the rest of its work."""

from typing import Annotated, Literal

from pydantic import Field

from prao.base.records import Record
from prao.memory.records.episodes import EpisodeWrite
from prao.memory.records.facts import FactWrite
from prao.memory.records.procedures import Procedure


class AddEpisode(Record):
    kind: Literal["episode"] = "episode"
    episode: EpisodeWrite
    routine: bool = False
    """The loop's own record of an action, which only the same run or subject is in a hurry to read."""


class RemoveEpisodes(Record):
    kind: Literal["remove"] = "remove"
    space: str
    subject: str | None
    ids: list[str]


class AddFact(Record):
    kind: Literal["fact"] = "fact"
    fact: FactWrite


class ListName(Record):
    agent: str
    name: str


class MarkSeen(Record):
    kind: Literal["seen"] = "seen"
    of: ListName
    subject: str | None
    marks: list[str]
    again: list[str] = []
    """Those that were seen already. They stay when this run is forgotten."""
    keep: float
    most: int


class Entry(Record):
    """One value in a learned list, and where it came from."""

    value: str
    subject: str | None = None
    at: float
    run_id: str | None = None
    untrusted: bool = False


class Learn(Record):
    kind: Literal["learn"] = "learn"
    of: ListName
    entry: Entry
    replaces: list[Entry] = []
    """Any other entry of the value stays, so that it holds when this run is forgotten."""


class Unlearn(Record):
    kind: Literal["unlearn"] = "unlearn"
    of: ListName
    entry: Entry


class AddRails(Record):
    kind: Literal["rails"] = "rails"
    of: ListName
    rails: list[str]


class AddProcedure(Record):
    kind: Literal["procedure"] = "procedure"
    agent: str
    procedure: Procedure


class ShowProcedures(Record):
    """These reached the run's prompt, so its outcome counts for or against them."""

    kind: Literal["shown"] = "shown"
    ids: list[str]


class BeginRecall(Record):
    """The run has recalled for the first time since it began, or since its last wait."""

    kind: Literal["recalled"] = "recalled"
    waits: int
    at: float


class ScoreProcedure(Record):
    kind: Literal["trial"] = "trial"
    agent: str
    id: str
    worked: bool


class ScoreConfidence(Record):
    kind: Literal["confidence"] = "confidence"
    agent: str
    strategy: str
    confidence: float
    happened: bool


class NoteChild(Record):
    """The run is forgotten together with any of these runs."""

    kind: Literal["child"] = "child"
    of: list[str]
    agent: str


class Review(Record):
    """Look at the run again once it has ended: `reflect` on what went wrong, or `study` what went right."""

    kind: Literal["reflect", "study"]


MemoryWrite = Annotated[
    AddEpisode
    | RemoveEpisodes
    | AddFact
    | MarkSeen
    | Learn
    | Unlearn
    | AddRails
    | AddProcedure
    | ShowProcedures
    | BeginRecall
    | ScoreProcedure
    | ScoreConfidence
    | NoteChild
    | Review,
    Field(discriminator="kind"),
]
