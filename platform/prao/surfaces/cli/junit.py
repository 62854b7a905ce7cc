"""The scores of `prao eval` as JUnit XML, which CI services show."""

from collections.abc import Sequence
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from prao.surfaces.wording import harmless

if TYPE_CHECKING:
    from prao.testing.scores import CaseScore


def junit(scores: Sequence["CaseScore"]) -> bytes:
    """A suite for each agent, and a test for each case, however often it ran."""
    root = Element("testsuites", _counts(scores), name="prao eval")
    for agent in dict.fromkeys(score.name.partition("/")[0] for score in scores):
        own = [score for score in scores if score.name.startswith(f"{agent}/")]
        SubElement(root, "testsuite", _counts(own), name=agent).extend(map(_test, own))
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True))


def _test(score: "CaseScore") -> Element:
    agent, _, name = _legal(score.name).partition("/")
    test = Element("testcase", classname=agent, name=name, file=_legal(str(score.file)), time=_time([score]))
    properties = SubElement(test, "properties")
    for figure in ("model", "runs", "passed", "tokens", "usd"):
        if (value := getattr(score, figure)) is not None:
            SubElement(properties, "property", name=figure, value=_legal(str(value)))
    if score.skipped:
        SubElement(test, "skipped", message=score.skipped)
    elif not score.ok:
        failed = next(each for each in score.attempts if each.broken)
        failure = SubElement(test, "failure", message=_legal(failed.broken[0]))
        failure.text = _legal(
            "\n".join([f"{score.passed} of {score.runs} passed.", *failed.broken, *failed.story])
        )
    return test


def _counts(scores: Sequence["CaseScore"]) -> dict[str, str]:
    return {
        "tests": str(len(scores)),
        "failures": str(sum(not score.ok for score in scores)),
        "errors": "0",
        "skipped": str(sum(bool(score.skipped) for score in scores)),
        "time": _time(scores),
    }


def _time(scores: Sequence["CaseScore"]) -> str:
    return f"{sum(each.seconds for score in scores for each in score.attempts):.3f}"


def _legal(text: str) -> str:
    """XML has no way to write a control code, or these two."""
    return harmless(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
