"""Which verdict stands on each candidate: by the decision log, an earlier audit, or an answer just given."""

from collections.abc import Mapping, Sequence
from typing import Literal, get_args

from prao import ToolContext
from prao.connectors.scanners.browsing import Citation
from prao.kit import Record

from .candidates import Candidate, Scan

Outcome = Literal["finding", "accepted"]
Basis = Literal["case", "rule"]

_KEEP, _MOST = "400d", 1_000_000


class Ruling(Record):
    """An entry of the decision log. Its key is a scanner's rule, or one candidate's id."""

    key: str
    ruling: str
    reason: str = ""


class Answer(Record):
    ruling: Outcome
    reason: str = ""
    trail: list[Citation] = []


class Verdict(Record):
    ruling: Outcome
    reason: str = ""
    basis: Basis | Literal["suppression"]
    """A suppression is never recalled from an earlier audit: it ends when the scanner drops it."""


class Docket:
    def __init__(self, ctx: ToolContext, scan: Scan, log: Sequence[Ruling]) -> None:
        self.scan, self._log = scan, {ruling.key.casefold(): ruling for ruling in log}
        self._files = ctx.memory.seen("cleared_files", keep=_KEEP, most=_MOST)
        self._cases = ctx.memory.seen("ruled_candidates", keep=_KEEP, most=_MOST)
        marks = {
            self._case_mark(candidate, verdict): (candidate, verdict)
            for basis in ("rule", "case")  # the later wins
            for ruling in ("accepted", "finding")
            for verdict in [_earlier(ruling, basis)]
            for candidate in scan.candidates
            # A job with no subject begins with an empty log, and only then does an old blanket ruling count.
            if basis == "case" or not self.has_ruling(candidate.rule)
        }
        new = set(self._cases.new(marks))
        self._before = {each.id: verdict for mark, (each, verdict) in marks.items() if mark not in new}

    def has_ruling(self, rule: str) -> bool:
        return rule.casefold() in self._log

    def verdict(self, candidate: Candidate) -> Verdict | None:
        keys: dict[Basis, str] = {"case": candidate.id, "rule": candidate.rule}
        for basis, key in keys.items():
            if (found := self._log.get(key.casefold())) and found.ruling in get_args(Outcome):
                return Verdict.model_validate(found.model_dump() | {"basis": basis})
        if candidate.suppressed:
            return Verdict(
                ruling="accepted", reason=f"Suppressed: {candidate.suppressed}", basis="suppression"
            )
        return self._before.get(candidate.id)

    def unruled(self) -> list[Candidate]:
        return [candidate for candidate in self.scan.candidates if not self.verdict(candidate)]

    def opened_files(self) -> list[str]:
        """Those that no earlier audit has finished with, as they are now."""
        marks = {self._file_mark(path): path for path in self.scan.hashes}
        return sorted({*map(marks.__getitem__, self._files.new(marks)), *(c.path for c in self.unruled())})

    def remember(self, verdicts: Mapping[str, Verdict]) -> None:
        candidates = self.scan.candidates
        self._cases.add(
            self._case_mark(each, verdicts[each.id]) for each in candidates if each.id in verdicts
        )
        unfinished = {each.path for each in candidates if each.id not in verdicts} | self.scan.unread.keys()
        self._files.add(self._file_mark(path) for path in self.scan.hashes if path not in unfinished)

    def _file_mark(self, path: str) -> str:
        return f"{self.scan.project} {path} {self.scan.hashes[path]}"

    def _case_mark(self, candidate: Candidate, verdict: Verdict) -> str:
        return f"{self._file_mark(candidate.path)} {candidate.id} {verdict.ruling} {verdict.basis}"


def _earlier(ruling: str, basis: str) -> Verdict:
    reason = "So ruled in an earlier audit, and the file has not changed."
    return Verdict.model_validate({"ruling": ruling, "basis": basis, "reason": reason})
