"""The [automation] table."""

from pydantic import Field, field_validator

from mosscap_resources.config.section import Section


class AutomationSettings(Section):
    """What runs by itself while `mosscap ui` is up."""

    cron: str = Field(
        "",
        description='A schedule for refreshing the project, in UTC, such as "0 2 * * *". If empty, there '
        "is none.",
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
        if cron:
            import dagster as dg  # slow, and only those who use it set this

            try:
                dg.ScheduleDefinition(job_name="any", cron_schedule=cron)
            except dg.DagsterInvalidDefinitionError as error:
                raise ValueError('Dagster cannot read it; write five fields, such as "0 2 * * *"') from error
        return cron
