"""The templates, and what they may call."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pydantic_core import from_json, to_json

from prao.base.durations import moment
from prao.base.values import as_text, shortened
from prao.run.approvals import Terms, has_approved
from prao.run.escalations import Escalation
from prao.run.views import ENDED, STATUSES, Run
from prao.surfaces import trace_words, wording
from prao.surfaces.console import values
from prao.surfaces.console.questions import is_about_many, is_batch, numbered_in, question_in
from prao.surfaces.console.urls import url


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def _is_open_to(escalation: Escalation, name: str) -> bool:
    return Terms(names=escalation.approvers).allows(name)


def _standing(run: Run) -> str:
    """Its status, or a truer word where that alone would mislead."""
    if run.cancelling:
        return "cancelling"
    left = run.undo_of and run.status == "succeeded" and run.output and run.output.get("not_undone")
    return "partly_undone" if left else run.status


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
    environment.globals |= {
        "url": url,
        "ENDED": ENDED,
        "STATUSES": STATUSES,
        "Place": values.Place,
        "ROWS": values.ROWS,
    }
    environment.tests |= {"large": values.is_large, "markdown": values.is_markdown}
    environment.tests |= {
        "approved_by": has_approved,
        "open_to": _is_open_to,
        "about_many": is_about_many,
        "batch": is_batch,
    }
    environment.filters |= {
        "about": wording.about,
        "ago": wording.ago,
        "counted": wording.counted,
        "dollars": wording.dollars,
        "given_files": wording.given_files,
        "span": wording.span,
        "moment": moment,
        "question": question_in,
        "numbered": numbered_in,
        "gist": _gist,
        "standing": _standing,
        "elapsed": trace_words.elapsed,
        "step_words": trace_words.step_words,
        "went_wrong": trace_words.went_wrong,
        "text": as_text,
        "shortened": shortened,
        "json": lambda value: to_json(value, indent=2).decode(),
        "columns": values.columns_of,
        "markdown": values.markdown,
        "for_a_page": wording.for_a_page,
        "percent": "{:.0%}".format,
        "number": "{:,.0f}".format,
    }
    return environment
