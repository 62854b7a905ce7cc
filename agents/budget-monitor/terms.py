"""How a budget is to be read and judged: an agent's settings, with the job's data laid over them."""

from datetime import date
from decimal import Decimal
from typing import Annotated, Self

from pydantic import Field, ValidationError

from prao import ToolContext, ToolError
from prao.kit import validation_message
from prao.tables import Spelling


class Terms(Spelling):
    period_start: date | None = None
    period_end: date | None = None
    as_of: date | None = None
    """The last day that the actuals cover."""
    tolerance_percent: Annotated[Decimal, Field(ge=0)] = Decimal(0)
    income: list[str] = []
    """Categories in which more than the budget is good news."""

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
