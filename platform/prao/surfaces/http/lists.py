"""The one shape of every list."""

from typing import Annotated, Generic, TypeVar

from fastapi import Query
from pydantic import BaseModel

_Item = TypeVar("_Item")

Cursor = Annotated[str | None, Query(max_length=10_000, description="The `next` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=200, description="The most items in one page.")]


class Page(BaseModel, Generic[_Item]):
    items: list[_Item]
    next: str | None = None
