"""Questions about what Dagster's history holds. Nothing here writes to it."""

import dagster as dg

from mosscap_assets.engine.plan import Step
from mosscap_assets.orchestration.specs import INPUTS, LANGUAGES, PLAN, Specs

DATA_VERSION, CODE_VERSION, BACKFILL = "dagster/data_version", "dagster/code_version", "dagster/backfill"
NEW_LANGUAGES = "new languages"
"""In the metadata of a listing of the inputs."""
LISTINGS_SEARCHED = 20


def latest_event(
    instance: dg.DagsterInstance, asset: str, language: str | None = None, before: int | None = None
) -> dg.EventLogRecord | None:
    fetch = instance.fetch_observations if asset in (INPUTS, PLAN) else instance.fetch_materializations
    chosen = dg.AssetRecordsFilter(
        dg.AssetKey(asset), [language] if language else None, before_storage_id=before
    )
    return next(iter(fetch(chosen, limit=1).records), None)


def data_version(record: dg.EventLogRecord | None) -> str | None:
    return _tag(record, DATA_VERSION)


def _tag(record: dg.EventLogRecord | None, name: str) -> str | None:
    event = record and (record.asset_materialization or record.asset_observation)
    return (event.tags or {}).get(name) if event else None


def unsynced(instance: dg.DagsterInstance, specs: Specs, languages: list[str]) -> list[Step]:
    """What the UI shows as missing, failed or unsynced, and all that follows it, even if it has no work."""

    def is_marked(name: str, language: str | None) -> bool:
        own = latest_event(instance, name, language)
        if not own or _tag(own, CODE_VERSION) != specs[name].code_version:
            return True
        if language:
            status = (instance.get_status_by_partition(specs[name].key, [language], LANGUAGES) or {})[
                language
            ]
            if status and status.name == "FAILED":
                return True
        return any(
            (read, each) in marked
            or data_version(latest_event(instance, read, each))
            != data_version(latest_event(instance, read, each, own.storage_id))
            for dep in specs[name].deps
            for read in [dep.asset_key.to_user_string()]
            for each in (languages if dep.partition_mapping else [language if read != first else None])
        )

    marked: list[tuple[str, str | None]] = []
    first = next(iter(specs))
    for name, spec in specs.items():
        keys = languages if spec.partitions_def else [None] * (name == first)
        marked += [(name, key) for key in keys if is_marked(name, key)]
    return [Step(name, language, 0, []) for name, language in marked]


def languages_found_by(instance: dg.DagsterInstance, run: dg.DagsterRun, listing: str) -> list[str]:
    """Those that this run, its backfill or an earlier try added, and that could therefore not be chosen."""

    def family(each: dg.DagsterRun | None) -> str | None:
        return (each.tags.get(BACKFILL) or each.root_run_id or each.run_id) if each else None

    return [
        language
        for record in instance.fetch_materializations(dg.AssetKey(listing), LISTINGS_SEARCHED).records
        if (event := record.asset_materialization)
        and NEW_LANGUAGES in event.metadata
        and family(instance.get_run_by_id(record.run_id)) == family(run)
        for language in str(event.metadata[NEW_LANGUAGES].value).split(", ")
    ]
