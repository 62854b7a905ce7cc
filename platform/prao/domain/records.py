"""The base classes of everything that is stored, sent or read from YAML."""

from pydantic import BaseModel, ConfigDict

FORMAT = 1
"""The version on every record in Redis. Raise it when an older release could misread one."""


class Record(BaseModel):
    """An immutable value. Unknown fields are passed over, so that older code reads newer records."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True, defer_build=True)


class Scratch(BaseModel):
    """Working state, changed in place by the one worker that holds the run's lease."""

    model_config = ConfigDict(defer_build=True)


class Config(BaseModel):
    """Something that a person or a model wrote, in which an unknown key is a mistake."""

    model_config = ConfigDict(frozen=True, extra="forbid", serialize_by_alias=True, defer_build=True)
