"""How well mail arrives, judged by what has come back."""

from collections import Counter, defaultdict
from typing import Any

from prao.connectors.markdown import plain
from prao.kit import Memory

from .records import INBOUND

_LATEST = 10_000
_TOO_FEW = 20
_COMPLAINT_WEIGHT = 5
"""Providers put up with about 2% of bounces, and with far fewer complaints."""
_COLUMNS = {
    "interested": "replies",
    "not_interested": "replies",
    "unsubscribe": "replies",
    "unclassified": "replies",
    "auto_reply": "auto_replies",
    "hard_bounce": "hard",
    "bounce": "soft",
    "complaint": "complaints",
}


def scores(memory: Memory, by: str) -> list[dict[str, Any]]:
    """The worst first. Warm-up mail and spam do not count."""
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for outcome, column in _COLUMNS.items():
        for rate in memory.rates(by, outcome=outcome, where=INBOUND, last=_LATEST, subject=None):
            counts[str(rate.value)][column] += round(rate.rate * rate.count)
    rows = [
        {by: name, "score": _score(count), **count, "advice": _advice(count)}
        for name, count in sorted(counts.items())
        if count.total()
    ]
    return sorted(rows, key=lambda row: row["score"])


def _score(count: Counter[str]) -> int:
    arrived = count["replies"] + count["auto_replies"]
    against = count["hard"] + count["soft"] + _COMPLAINT_WEIGHT * count["complaints"]
    return round(100 * arrived / (arrived + against))


def _advice(count: Counter[str]) -> str:
    if count["complaints"] * 50 > count.total():
        return "narrow the audience"
    if count.total() < _TOO_FEW:
        return "too few to tell"
    if _score(count) >= 70:
        return "carry on"
    return "clean the list" if count["hard"] >= count["soft"] else "check SPF, DKIM and volume"


def as_markdown(tables: dict[str, list[dict[str, Any]]]) -> str:
    lines = [
        "# Deliverability",
        "",
        "The score is the share of what came back that shows a mail to have arrived. "
        f"A complaint counts as {_COMPLAINT_WEIGHT} bounces.",
    ]
    for title, rows in tables.items():
        lines += ["", f"## {title.capitalize()}", ""]
        if not rows:
            lines.append("Nothing has come back yet.")
            continue
        table = [[name.replace("_", " ") for name in rows[0]], ["---"] * len(rows[0])]
        table += [[plain(name), *map(str, figures)] for name, *figures in map(dict.values, rows)]
        lines += [f"| {' | '.join(cells)} |" for cells in table]
    return "\n".join(lines) + "\n"
