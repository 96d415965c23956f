"""What Dagster's history holds of each asset, and adding what was made outside the asset's own step."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import dagster as dg

from mosscap_assets.orchestration.specs import LANGUAGE, LANGUAGES, SOURCES, Specs
from mosscap_resources.store.store import EVERY_LANGUAGE
from mosscap_resources.system.hashing import digest

# The tags by which Dagster tells whether a materialisation is still in sync.
DATA_VERSION, CODE_VERSION = "dagster/data_version", "dagster/code_version"
INPUT_VERSION, INPUT_POINTER = "dagster/input_data_version", "dagster/input_event_pointer"
NOTHING_DUE = "nothing due"
"""A source's version at rest. Every materialisation names it, so is unsynced exactly while work is due."""


class AssetReport(NamedTuple):
    """What Dagster shows of one language of an asset."""

    version: str
    metadata: dict[str, Any]
    failing_rows: dict[str, list[dict[str, Any]]]
    """The first rows that break each check."""


class History:
    """Remembers what it has read, so take a new one for each question."""

    def __init__(self, instance: dg.DagsterInstance, specs: Specs) -> None:
        self._instance, self._specs = instance, specs
        self._known = cache(self._fetch_latest)

    def latest(
        self, asset: str, language: str | None = None, before: int | None = None
    ) -> dg.EventLogRecord | None:
        """Its last materialisation, of any language if none is given, `before` an event's id if one is."""
        return self._known(asset, language, before)

    def _fetch_latest(self, asset: str, language: str | None, before: int | None) -> dg.EventLogRecord | None:
        partitions = [language] if language else None
        chosen = dg.AssetRecordsFilter(dg.AssetKey(asset), partitions, before_storage_id=before)
        return next(iter(self._instance.fetch_materializations(chosen, limit=1).records), None)

    def provenance(self, asset: str, language: str | None) -> dict[str, str]:
        """The tags of a materialisation made now. Dagster's own date from before the step's work."""
        tags = self._versions(asset, language)
        for dep in self._specs[asset].deps:
            latest = self.latest(name := dep.asset_key.to_user_string())
            tags[f"{INPUT_POINTER}/{name}"] = str(latest.storage_id) if latest else "NULL"
        return tags

    def record(self, asset: str, language: str | None, report: AssetReport, description: str) -> None:
        if not any(report.failing_rows.values()):
            tags = self.provenance(asset, language) | {DATA_VERSION: report.version}
            self._instance.report_runless_asset_event(
                dg.AssetMaterialization(asset, description, report.metadata, language, tags)
            )
            self._known.cache_clear()
        for check, rows in report.failing_rows.items():
            self._instance.report_runless_asset_event(
                dg.AssetCheckEvaluation(dg.AssetKey(asset), check, not rows, failing_rows_metadata(rows))
            )

    def reads_as_current(self, asset: str, language: str | None) -> bool:
        """Whether the UI shows it as neither missing, unsynced nor failed."""
        latest = self.latest(asset, language)
        if not (latest and self._is_in_sync(asset, language, tags_of(latest))):
            return False
        key = dg.AssetKey(asset)
        if language:
            status = (self._instance.get_status_by_partition(key, [language], LANGUAGES) or {}).get(language)
            return not status or status.name != "FAILED"
        [record] = self._instance.get_asset_records([key])
        run = self._instance.get_run_record_by_id(record.asset_entry.last_run_id or "")
        return not (
            run
            and run.dagster_run.status == dg.DagsterRunStatus.FAILURE
            and run.dagster_run.run_id != latest.run_id
            and (run.end_time or 0) > latest.timestamp
        )

    def _is_in_sync(self, asset: str, language: str | None, tags: Mapping[str, str]) -> bool:
        """Of a partitioned input, Dagster ignores the noted version and looks up the event that it points to.

        So the versions can agree while that event is gone, as after a wipe.
        """
        return self._versions(asset, language).items() <= tags.items() and all(
            self._version_at(name, each, tags.get(f"{INPUT_POINTER}/{name}", "")) == self._version(name, each)
            for dep in self._specs[asset].deps
            for name in [dep.asset_key.to_user_string()]
            for each in self._partitions_read(dep, language)
        )

    def _partitions_read(self, dep: dg.AssetDep, language: str | None) -> list[str]:
        name = dep.asset_key.to_user_string()
        if name in SOURCES or not self._specs[name].partitions_def:
            return []
        if language and not dep.partition_mapping:
            return [language]
        return sorted(set(self._instance.get_dynamic_partitions(LANGUAGE)) - {EVERY_LANGUAGE})

    def _versions(self, asset: str, language: str | None) -> dict[str, str]:
        spec = self._specs[asset]
        tags = {CODE_VERSION: str(spec.code_version)}
        for dep in spec.deps:
            name = dep.asset_key.to_user_string()
            if name in SOURCES:
                version = NOTHING_DUE
            elif not self._specs[name].partitions_def:
                version = self._version(name, None)
            else:
                languages = self._partitions_read(dep, language)
                version = digest([self._version(name, each) for each in languages if self.latest(name, each)])
            tags[f"{INPUT_VERSION}/{name}"] = version
        return tags

    def _version(self, asset: str, language: str | None) -> str:
        return _data_version(self.latest(asset, language))

    def _version_at(self, asset: str, language: str, pointer: str) -> str:
        return _data_version(self.latest(asset, language, int(pointer) + 1 if pointer.isdecimal() else None))


def _data_version(record: dg.EventLogRecord | None) -> str:
    return tags_of(record).get(DATA_VERSION, "INITIAL") if record else "NULL"


def tags_of(record: dg.EventLogRecord) -> Mapping[str, str]:
    event = record.asset_materialization or record.asset_observation
    return (event and event.tags) or {}


def failing_rows_metadata(rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {"first failing rows": dg.MetadataValue.json(rows)}
