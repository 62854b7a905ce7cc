"""The base classes of everything that is stored, sent or read from YAML."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

FORMAT = 1
"""The version on every record in Redis. Raise it when an older release could misread one."""
RUN_FORMAT = 2
"""The version on a run that has a transcript, or other state that a reader of version 1 would drop."""
RELEASE = (0, 2, 0)
"""This one. A worker wakes the runs that an older release could not read."""


class _Model(BaseModel):
    def __init_subclass__(cls, **options: Any) -> None:
        # pydantic deep-copies a default of [] or {} for each instance, which took a tenth of a step's time.
        for name, default in list(vars(cls).items()):
            if name in cls.__annotations__ and type(default) in (list, dict) and not default:
                setattr(cls, name, Field(default_factory=type(default)))
        super().__init_subclass__(**options)


class Record(_Model):
    """An immutable value. Unknown fields are passed over, so that older code reads newer records."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True, defer_build=True)


class Scratch(_Model):
    """Working state, changed in place by the one worker that holds the run's lease."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True, defer_build=True)


class Config(BaseModel):
    """Something that a person or a model wrote, in which an unknown key is a mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True, defer_build=True)
