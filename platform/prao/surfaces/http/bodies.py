"""Reading a request's body. Routes do it themselves, since FastAPI would read any amount from anyone."""

from codecs import BOM_UTF8
from collections.abc import AsyncGenerator
from typing import Any, TypeVar

from fastapi import HTTPException, Request
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import from_json

from prao.base.errors import InvalidInput
from prao.base.values import MIB, validation_message

JSON = "application/json"
MAX_BODY = 4 * MIB
"""Room for a signal of 1 MiB whose sender escapes all but ASCII."""

_Model = TypeVar("_Model", bound=BaseModel)


class Body(BaseModel):
    """One of prao's own bodies, in which an unknown field is a mistake."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


def media_type(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def chunks(request: Request, limit: int) -> AsyncGenerator[bytes, None]:
    announced, seen = int(request.headers.get("content-length", 0)), 0
    if announced <= limit:
        async for chunk in request.stream():
            if (seen := seen + len(chunk)) > limit:
                break
            yield chunk
    if max(announced, seen) > limit:
        advice = "Send large content as files of a job, up to 50 MiB each"
        raise HTTPException(413, f"The body is over {limit // MIB} MiB, which is the limit. {advice}.")


async def read(request: Request) -> bytes:
    return b"".join([chunk async for chunk in chunks(request, MAX_BODY)])


def parse(raw: bytes | str) -> Any:
    """pydantic's parser, unlike Python's, refuses lone surrogates and stops early in deep nesting."""
    try:
        return from_json(raw.removeprefix(BOM_UTF8) if isinstance(raw, bytes) else raw, allow_inf_nan=False)
    except (ValueError, TypeError) as error:
        if "recursion limit" in str(error):
            raise InvalidInput("The body is nested more than 64 deep, which is the limit.") from None
        raise HTTPException(400, f"The body is not valid JSON in UTF-8: {error}.") from None


def validated(model: type[_Model], value: Any) -> _Model:
    if not isinstance(value, dict):
        raise InvalidInput("The body was refused. A JSON object was expected.")
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise InvalidInput(f"The body was refused. {validation_message(error)}") from None


async def read_as(model: type[_Model], request: Request) -> _Model:
    return validated(model, parse(await read(request)))


def documented(model: type[BaseModel], others: dict[str, Any] | None = None) -> dict[str, Any]:
    """A route's `openapi_extra`: the model as JSON, and the schemas of other media types."""
    schemas = {JSON: model.model_json_schema()} | (others or {})
    content = {kind: {"schema": schema} for kind, schema in schemas.items()}
    return {"requestBody": {"required": True, "content": content}}
