"""Takes removed recordings out of Dagster's history, whose previews hold their words and names."""

import re
import sqlite3
from collections.abc import Set
from contextlib import closing

import dagster as dg

from mosscap_assets.engine.lineage import ProjectLike
from mosscap_assets.orchestration.instance import dagster_home, open_instance
from mosscap_resources.system.hashing import KEY_LENGTH
from mosscap_resources.system.progress import print_message
from mosscap_resources.text.formatting import counted

_ID = re.compile(f"[0-9a-f]{{{KEY_LENGTH}}}")
_EVENTS_AT_ONCE = 500


def forget_recordings(project: ProjectLike, removed: Set[str]) -> None:
    """Deletes the runs that show one of them."""
    if not removed:
        return

    def shows_one(event: dg.EventLogEntry | None) -> bool:
        return not removed.isdisjoint(_ID.findall(repr(event and event.asset_materialization)))

    with open_instance(project) as instance:
        runs, assets = set(), []
        for asset in (record.asset_entry for record in instance.get_asset_records()):
            cursor, has_more = None, True
            while has_more:
                records, cursor, has_more = instance.fetch_materializations(
                    asset.asset_key, _EVENTS_AT_ONCE, cursor
                )
                runs |= {record.run_id for record in records if shows_one(record.event_log_entry)}
            if shows_one(asset.last_materialization):  # Dagster keeps a copy of that one
                assets.append(asset.asset_key)
        instance.wipe_assets(assets)
        for run_id in runs:
            instance.delete_run(run_id)
    if runs:
        # SQLite leaves deleted rows in its files.
        for path in dagster_home(project).glob("history/**/*.db"):
            with closing(sqlite3.connect(path)) as database:
                database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
        print_message(f"Deleted {counted(len(runs), 'run')} that showed removed recordings from the history.")
