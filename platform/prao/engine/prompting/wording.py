"""The pieces that prompts are made of."""

import json
import re
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from prao.base.values import as_json


@cache
def prompt_file(name: str) -> str:
    return (files("prao.engine.prompting") / "texts" / name).read_text(encoding="utf-8")


def quoted(value: Any, limit: int, more: str = "") -> str:
    """One line of JSON, so that no text in it can pass for a heading or an instruction of ours."""
    text = as_json(value)
    return text if len(text) <= limit else cut(text[:limit], len(text), more)


def cut(head: str, size: int, more: str) -> str:
    return f"{head}… [cut at {len(head):,} of {size:,} characters{more}]"


def sections(parts: Iterable[tuple[str, Iterable[str]]]) -> str:
    filled = ((heading, "\n".join(map(one_line, lines))) for heading, lines in parts)
    return "\n\n".join(f"## {heading}\n{body}" for heading, body in filled if body)


def one_line(text: str) -> str:
    return re.sub("[\n\r\v\f\x85\u2028\u2029]", lambda found: json.dumps(found[0])[1:-1], text)


def json_in(text: str) -> Any:
    """The JSON value that a model wrote, in a code fence or not. Raises ValueError."""
    fenced = re.search(r"```(?:json)?\s*(.*?)```", text, re.DOTALL)
    try:
        return json.loads(fenced[1] if fenced and not text.lstrip().startswith(("{", "[")) else text)
    except RecursionError:
        raise ValueError("nested too deep") from None
