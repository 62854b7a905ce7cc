"""The agent's own tools. Each is written in a module beside this one."""

from .findings import check_citations, gather_findings
from .report import write_cited_answer
from .sources import plan_research, read_source, search_sources

__all__ = [
    "check_citations",
    "gather_findings",
    "plan_research",
    "read_source",
    "search_sources",
    "write_cited_answer",
]
