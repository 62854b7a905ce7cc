"""The one shape of every list."""

from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel

_Item = TypeVar("_Item")

Cursor = Annotated[str | None, Query(max_length=10_000, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=200, description="The most items in one page.")]
Search = Annotated[str | None, Query(description="An id's start, or words of the subject or the text.")]
When = Annotated[str | None, Query(max_length=100, description="Such as 7d (ago) or 2026-01-31T14:30Z.")]


class Page(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None = None


class CountedPage(Page[_Item], Generic[_Item]):
    total: int
    """In all the pages."""
