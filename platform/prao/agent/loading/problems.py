"""What is wrong with a file, and where in it."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from prao.agent.plans import Location
from prao.base.errors import InvalidInput, suggest

Fault = tuple[Location, str]

_SPELLINGS: dict[str | int, str] = {
    "id": 'write up to 64 of a-z, A-Z, 0-9 and "_", with no digit first',
    "tenant_settings": "write module:function, such as shop.tenants:settings",
}
_IN_YAML_TERMS = {
    "string_type": "write text here, in quotes if it looks like a number",
    "model_type": "write a map of keys and values here",
    "dict_type": "write a map of keys and values here",
    "list_type": "write a list here",
}


class Problems(InvalidInput):
    """A folder cannot be used. Each argument is one problem, which begins with its file and line."""

    def __str__(self) -> str:
        return "\n".join(self.args)


def refusals(error: ValidationError, model: type[BaseModel]) -> Iterator[Fault]:
    for fault in error.errors():
        location = fault["loc"]
        if fault["type"] == "extra_forbidden":
            key = str(location[-1])
            yield location, f'unknown key "{key}". {suggest(key, _keys_at(model, location[:-1]))}'
        elif fault["type"] == "string_pattern_mismatch":
            yield location, _SPELLINGS.get(location[-1], 'write up to 64 of a-z, A-Z, 0-9, "-", "_" and "."')
        elif fault["type"] == "missing":
            yield location, f"`{location[-1]}` is required"
        else:
            yield location, _IN_YAML_TERMS.get(fault["type"], fault["msg"].removeprefix("Value error, "))


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    for key in location:
        if key in model.model_fields:
            model = next(_models_in(model.model_fields[str(key)].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for part in get_args(annotation):
        yield from _models_in(part)
