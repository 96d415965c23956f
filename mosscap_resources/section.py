"""The base of every table in mosscap.toml."""

from collections.abc import Collection
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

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


class ComputeSettings(Section):
    """How models run on one worker."""

    device: str = Field("auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$", description="auto, cpu, cuda or cuda:N.")
    precision: Literal["fast", "float32"] = Field(
        "fast", description="fast is int8 on a CPU and half precision on a GPU."
    )
    batch_seconds: float = Field(
        0, ge=0, description="Audio per model batch; 0 picks a size for the device. Halved on out-of-memory."
    )
    threads: int = Field(0, ge=0, description="CPU threads per worker; 0 uses the cores it was given.")
