"""Words that the command line and the console share."""

import re
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

if TYPE_CHECKING:
    from prao.run.views import Run

# Control codes, marks that reorder a line, and halves of characters.
UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

_FOR_A_TERMINAL = re.compile(
    r"(?<=[.!?]) [^.!?`]{0,200}`prao [^`]*`[^.!?]*[.!?]"
    r"|, then answer happened, or did_not_happen to have it made again"
    r"| Retry it[^.;]*; finish it with a result of your own; or abort it\."
)


def for_a_page(message: str) -> str:
    """One of prao's own messages, less its advice on what to type. A page has buttons for that."""
    return re.sub(
        r"^Escalation \w+ (\(\w+\) )?is still open", "It is still open", _FOR_A_TERMINAL.sub("", message)
    )


def harmless(text: str) -> str:
    return UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 10_000) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit else f"{line[: limit - 1]}…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def about(run: "Run", limit: int) -> str:
    signal = run.signal
    said = signal.text or (to_json(signal.data).decode() if signal.data else "")
    return one_line(": ".join(filter(None, [signal.subject, said])), limit)


def ago(at: datetime) -> str:
    return f"{span((datetime.now(UTC) - at).total_seconds())} ago"


def span(seconds: float) -> str:
    length = max(0, seconds)
    unit, size = next(
        (pair for pair in (("d", 86_400), ("h", 3600), ("m", 60)) if length >= pair[1]), ("s", 1)
    )
    return f"{length // size:.0f}{unit}"


def dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:,.2f}" if usd >= 1 or not usd else f"${usd:.4f}"


def given_files(run: "Run") -> list[Any]:
    given = run.signal.data.get("files")
    return given if isinstance(given, list) else []
