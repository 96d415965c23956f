"""The scorers by name, and the [scoring] table that chooses one."""

from typing import Any

from pydantic import Field, field_validator

from mosscap_resources.config.section import Section, one_of
from mosscap_resources.scorers.base import Scorer
from mosscap_resources.scorers.ears import scorer as ears
from mosscap_resources.scorers.laion import scorer as laion
from mosscap_resources.scorers.probe import scorer as probe

SCORERS: dict[str, Scorer[Any]] = {
    "probe": probe,
    "ears": ears,
    "laion": laion,
}


class ScoringSettings(Section):
    """Which model rates each sentence's delivery."""

    scorer: str = Field(
        "probe",
        description="`probe` is built in. `ears` gives all 99 scores at about the same speed, from a "
        "small download. `laion` gives them from 13 GB of weights.",
    )

    self_check: bool = Field(
        True,
        description="When `ears` or `laion` first uses new weights, score four synthetic clips. The run "
        "stops unless the scorer tells a man from a woman and fast speech from slow, and "
        "finds plain speech near its baseline. These limits have only been tried with "
        "`probe`.",
    )

    @field_validator("scorer")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        return one_of(name, SCORERS)
