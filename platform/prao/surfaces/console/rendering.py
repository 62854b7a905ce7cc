"""The templates, and what they may call."""

from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import from_json, to_json

from prao.base.values import as_text, shortened
from prao.run.views import ENDED, STATUSES
from prao.surfaces import trace_words, wording
from prao.surfaces.console.questions import numbered_in, question_in

_MOST_COLUMNS = 7


def url(*parts: str, **query: Any) -> str:
    given = {name: value for name, value in query.items() if value}
    return "/" + "/".join(quote(part, safe="") for part in parts) + (f"?{urlencode(given)}" if given else "")


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def _columns(records: list[Any]) -> list[str]:
    """Those of a list of flat records, which reads best as a table. Otherwise none."""
    flat = all(
        isinstance(record, dict) and not any(isinstance(cell, dict | list) for cell in record.values())
        for record in records
    )
    names = list(dict.fromkeys(name for record in records for name in record)) if flat else []
    return names if len(records) > 1 and len(names) <= _MOST_COLUMNS else []


def _gist(head: str) -> str:
    """The trace keeps the start of each memory's JSON, which may stop anywhere."""
    try:
        fields = from_json(head, allow_partial="trailing-strings").items()
    except (ValueError, AttributeError):
        return head
    return " · ".join(v if isinstance(v, str) else f"{k} {as_text(v)}" for k, v in fields if k != "id")


def _visible(value: Any) -> Any:
    """Control codes and marks that reorder a line are spelled out: they could disguise what is approved."""
    return wording.harmless(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"url": url, "ENDED": ENDED, "STATUSES": STATUSES}
    environment.filters |= {
        "about": wording.about,
        "ago": wording.ago,
        "counted": wording.counted,
        "dollars": wording.dollars,
        "given_files": wording.given_files,
        "span": wording.span,
        "question": question_in,
        "numbered": numbered_in,
        "gist": _gist,
        "elapsed": trace_words.elapsed,
        "step_words": trace_words.step_words,
        "went_wrong": trace_words.went_wrong,
        "text": as_text,
        "shortened": shortened,
        "json": lambda value: to_json(value, indent=2).decode(),
        "columns": _columns,
        "percent": "{:.0%}".format,
        "number": "{:,.0f}".format,
    }
    return environment
