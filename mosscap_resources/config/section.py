"""The base of every table in mosscap.toml."""

from collections.abc import Collection
from typing import Annotated

from pydantic import BaseModel, ConfigDict

PATH, CHOICE_OR_PATH = "path", "choice or path"
"""Marks for a field's annotation."""
FilePathSetting = Annotated[str, PATH]


class Section(BaseModel):
    """A field's description becomes its comment in mosscap.toml.

    TOML has no null, so "unset" is an empty string. A field typed `FilePathSetting` is resolved
    against the project folder when the settings load.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)


def one_of(name: str, choices: Collection[str]) -> str:
    """For a validator, where the choices come from a registry."""
    if name not in choices:
        raise ValueError(f"Input should be one of {', '.join(map(repr, choices))}")
    return name
