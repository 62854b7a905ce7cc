"""Helpers for writing tools. The built-in agents and connectors use these, and so can yours.

It also has the types that a `ToolContext` hands to a tool, such as `Signal`, `Memory` and `Episode`.
"""

from prao.agent.expressions import MAX_ITEMS, ExpressionError, condition_holds, parse_condition
from prao.base.durations import Duration, format_duration, in_utc, parse_duration
from prao.base.errors import suggest
from prao.base.extras import extra
from prao.base.files import MAX_FILE
from prao.base.records import Config, Record
from prao.base.schemas import schema_fault, schema_mismatch
from prao.base.secrets import Masker
from prao.base.values import (
    MIB,
    as_json,
    as_text,
    encodable,
    fingerprint,
    parse_json,
    shortened,
    validation_message,
)
from prao.memory.api.lists import LearnedList
from prao.memory.api.memory import Memory
from prao.memory.records.episodes import Episode, Rate
from prao.memory.records.facts import Fact, predicate_key
from prao.memory.records.procedures import Procedure, Situation
from prao.run.cli_commands import cli_command
from prao.run.signals import Label, Signal

__all__ = [
    "MAX_FILE",
    "MAX_ITEMS",
    "MIB",
    "Config",
    "Duration",
    "Episode",
    "ExpressionError",
    "Fact",
    "Label",
    "LearnedList",
    "Masker",
    "Memory",
    "Procedure",
    "Rate",
    "Record",
    "Signal",
    "Situation",
    "as_json",
    "as_text",
    "cli_command",
    "condition_holds",
    "encodable",
    "extra",
    "fingerprint",
    "format_duration",
    "in_utc",
    "parse_condition",
    "parse_duration",
    "parse_json",
    "predicate_key",
    "schema_fault",
    "schema_mismatch",
    "shortened",
    "suggest",
    "validation_message",
    "words_in",
]


def words_in(text: str) -> set[int]:
    """Return a number for each word of `text`. As in memory's search, forms of a word share one."""
    from prao.memory.episodes import words  # it loads the vector store's library

    return words.words_in(text)
