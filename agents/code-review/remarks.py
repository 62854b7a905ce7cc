"""What is said of a line, and the part of a review that is kept with the run between its steps."""

from typing import Literal

from prao import ToolContext
from prao.connectors.scanners.browsing import Citation
from prao.connectors.scanners.hits import Level
from prao.kit import Record, fingerprint

Side = Literal["LEFT", "RIGHT"]

_FILE = "change.json"


class Remark(Record):
    """On the LEFT, `line` is a removed line's number in the old file."""

    path: str
    line: int
    text: str
    side: Side = "RIGHT"
    level: Level = "warning"
    rule: str = "model"


class Opinion(Record):
    """A model's remark, which code has yet to check."""

    path: str
    line: int
    text: str
    side: Side = "RIGHT"
    level: Level | Literal["unchecked"] = "warning"
    evidence: list[Citation] = []


class Inspection(Record):
    format: Literal[1] = 1
    name: str
    project: str
    anchors: dict[str, dict[Side, dict[int, str]]]
    """By path, side and number, a mark for each line in the diff that lasts while its text does."""
    remarks: list[Remark]
    parts: int
    unread: list[str]
    """What no model is shown."""
    notes: list[str]
    head: str | None = None
    """The commit after the change. A patch file has none."""
    is_local: bool = False

    @classmethod
    def of(cls, ctx: ToolContext) -> "Inspection":
        return cls.model_validate_json(ctx.read_file(_FILE))

    def keep(self, ctx: ToolContext) -> None:
        ctx.attach(_FILE, self.model_dump_json())

    def id_of(self, remark: Remark) -> str | None:
        """None for a line that is not in the diff. The wording has no part in it, since a model's varies."""
        mark = self.anchors.get(remark.path, {}).get(remark.side, {}).get(remark.line)
        return mark and fingerprint(self.project, remark.path, remark.side, mark, remark.rule)[:10]
