"""Any JSON value, for a person: text as text, fields by name, lists of records as tables."""

from typing import Any

from prao.base.values import as_text
from prao.surfaces.cli.terminal import say, table, width

_SHORT = 80
_MOST_ITEMS = 1_000


def show_value(value: Any, indent: int = 0) -> None:
    if _is_short(value) or not isinstance(value, dict | list):
        say(_inline(value), indent=indent)
    elif isinstance(value, dict):
        for name, field in value.items():
            if _is_short(field):
                say((f"{name}: ", "bold"), _inline(field), indent=indent)
            else:
                say((f"{name}:", "bold"), indent=indent)
                show_value(field, indent + 2)
    elif len(value) > _MOST_ITEMS:
        show_value(value[:_MOST_ITEMS], indent)
        say((f"… and {len(value) - _MOST_ITEMS:,} more, which --json gives.", "dim"), indent=indent)
    elif columns := _columns(value, width() - indent):
        rows = ([_inline(record.get(name, "")) for name in columns] for record in value)
        table(columns, rows, whole=0, indent=indent)
    else:
        for number, item in enumerate(value, 1):
            if isinstance(item, dict | list) or "\n" in as_text(item):
                say((f"{number}.", "dim"), indent=indent)
                show_value(item, indent + 3)
            else:
                say("- ", _inline(item), indent=indent)


def _is_short(value: Any) -> bool:
    if isinstance(value, dict):
        return not value
    if isinstance(value, list) and any(
        isinstance(item, dict | list) or "," in as_text(item) for item in value
    ):
        return False
    text = _inline(value)
    return len(text) <= _SHORT and "\n" not in text


def _inline(value: Any) -> str:
    if value is None or value in ([], {}):
        return "(none)"
    return ", ".join(map(as_text, value)) if isinstance(value, list) else as_text(value).rstrip("\n")


def _columns(records: list[Any], room: int) -> list[str]:
    """The columns of records that fit a table, or none."""
    if not all(isinstance(record, dict) and all(map(_is_short, record.values())) for record in records):
        return []
    widths: dict[str, int] = {}
    for record in records:
        for name, cell in record.items():
            widths[name] = max(widths.get(name, len(name)), len(_inline(cell)))
    return list(widths) if sum(widths.values()) + 2 * len(widths) <= room * 1.25 else []
