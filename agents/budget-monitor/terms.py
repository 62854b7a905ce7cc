"""How a budget is to be read and judged: an agent's settings, with the job's data laid over them."""

import re
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator

from prao import ToolContext, ToolError
from prao.kit import validation_message
from prao.tables import Spelling, parse_date


class Terms(Spelling):
    period_start: date | None = None
    period_end: date | None = None
    as_of: date | None = None
    """The last day that the actuals cover."""
    tolerance_percent: Annotated[Decimal, Field(ge=0)] = Decimal(0)
    income: list[str] = []
    """Categories in which more than the budget is good news."""
    costs: list[str] = []
    """Categories that are costs although their names or sections say income."""
    leave_out: list[str] = []
    """Rows that are not to be counted, such as subtotals that nothing marks as such."""
    holds: dict[str, Literal["budget", "actual"]] = {}
    """By a file's name, what its amounts are where its headers do not say."""

    @field_validator("period_start", "period_end", "as_of", mode="before")
    @classmethod
    def _as_written(cls, given: object, info: ValidationInfo) -> object:
        if not isinstance(given, str):
            return given
        if not (day := parse_date(given, info.data.get("day_first"))):
            raise ValueError(f'"{given[:40]}" is no date, or needs `day_first`. Write it as 2026-01-31')
        if info.field_name != "period_start" and not re.search(r"\w+\W+\w+\W+\w+|\d{8}", given):
            raise ValueError(f'"{given[:40]}" names no day. Write it as 2026-01-31')
        return day

    @classmethod
    def of(cls, ctx: ToolContext) -> Self:
        given = {**ctx.settings, **ctx.signal.data}
        try:
            terms = cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            raise ToolError(
                f"Correct the job's data or the agent's settings: {validation_message(error)}."
            ) from None
        start, end = terms.period_start, terms.period_end
        if bool(start) != bool(end) or (start and end and not start <= end < date.max):
            raise ToolError("Give both period_start and period_end, the earlier day first.")
        if start and terms.as_of and terms.as_of < start:
            raise ToolError(f"as_of is before the period starts on {start}. Give a day within it.")
        return terms
