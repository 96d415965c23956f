"""The [automation] table."""

from datetime import UTC, datetime

from cronsim import CronSim, CronSimError
from pydantic import Field, field_validator

from mosscap_resources.config.section import Section


class AutomationSettings(Section):
    """What runs by itself while `mosscap ui` is up."""

    cron: str = Field(
        "",
        description='When to redo whatever is missing or stale, in UTC, such as "0 2 * * *". Empty: never.',
    )
    watch: bool = Field(
        False, description="Run when audio arrives or a setting, phrase or correction changes."
    )
    settle_s: float = Field(
        60, ge=0, description="Automatic runs wait until no input has changed for this many seconds."
    )

    @field_validator("cron")
    @classmethod
    def _check_cron(cls, cron: str) -> str:
        try:
            if cron:
                CronSim(f"0 {cron}", datetime.now(UTC))  # with a seconds field, so that only five fit
        except CronSimError as error:
            raise ValueError(f'{error}; write five fields, such as "0 2 * * *"') from error
        return cron
