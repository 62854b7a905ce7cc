"""The JSON schemas of what the playbook asks a model for."""

from typing import Any

_TEXT = {"type": "string"}
_QUOTE = _TEXT | {"description": "Copied word for word from the source."}


def _object(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
    return {"type": "object", "required": list(required), "properties": required | optional}


def _list(item: dict[str, Any], **bounds: int) -> dict[str, Any]:
    return {"type": "array", "items": item, **bounds}


QUESTIONS = _list(_object({"question": _TEXT | {"minLength": 3}, "query": _TEXT}), minItems=1)
READING = _object(
    {
        "findings": _list(_object({"quote": _QUOTE, "claim": _TEXT}), maxItems=8),
        "unreliable": {"type": "boolean"},
    },
    why_unreliable={"type": ["string", "null"]},
    lead={
        "type": ["string", "null"],
        "description": "What to look up next, if this source names something that the answer depends on.",
    },
)
FOLLOW_UP = _object(
    {
        "findings": _list(
            _object(
                {
                    "source": _TEXT | {"description": "As read_source gave it."},
                    "quote": _QUOTE,
                    "claim": _TEXT,
                }
            ),
            maxItems=20,
        ),
        "open": _list(_TEXT | {"description": "A sentence on what the sources do not settle."}, maxItems=8),
    }
)
PARAGRAPHS = _list(
    _object(
        {"text": _TEXT, "cites": _list({"type": "integer"})},
        open={"type": "boolean", "description": "It says only what is not known, and so need cite nothing."},
    )
)
