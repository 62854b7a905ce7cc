"""Helpers for writing tools. The built-in agents and connectors use these, and so can yours.

It also has the types that a `ToolContext` hands to a tool, such as `Signal`, `Memory` and `Episode`.
"""

from prao.domain.commands import command as cli_command
from prao.domain.durations import Duration, in_utc
from prao.domain.durations import seconds as parse_duration
from prao.domain.durations import spoken as format_duration
from prao.domain.episodes import Episode, Rate
from prao.domain.errors import suggest
from prao.domain.expressions import MAX_ITEMS, ExpressionError
from prao.domain.expressions import condition as parse_condition
from prao.domain.expressions import holds as condition_holds
from prao.domain.facts import Fact, predicate_key
from prao.domain.files import MAX_FILE
from prao.domain.lists import LearnedList
from prao.domain.memory import Memory
from prao.domain.procedures import Procedure, Situation
from prao.domain.records import Config, Record
from prao.domain.schemas import mismatch as schema_mismatch
from prao.domain.schemas import schema_fault
from prao.domain.secrets import Masker
from prao.domain.signals import Label, Signal
from prao.domain.values import MIB, as_json, as_text, fingerprint, parse_json, shortened
from prao.domain.values import faults as validation_message
from prao.toolkit.extras import extra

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
