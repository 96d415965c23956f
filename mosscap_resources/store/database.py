"""DuckDB's side of the store: connections, mosscap.duckdb and the named queries."""

import glob
import uuid
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import duckdb

from mosscap_resources.inference.devices import usable_cores
from mosscap_resources.store.store import Store
from mosscap_resources.system.files import atomic_write
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.progress import print_message

DATABASE = "mosscap.duckdb"
SQL = files("mosscap_sql")
MOST_THREADS = 4
"""Each needs memory that cannot spill, and a container may have many cores but little memory."""
# Nothing is fetched from the network. The limit is a share of the machine's, as big joins spill only in part.
CONFIG: dict = {
    "autoinstall_known_extensions": False,
    "memory_limit": "50%",
    "threads": min(usable_cores(), MOST_THREADS),
}
NO_PROGRESS_BAR = "SET enable_progress_bar = false"

# A view cannot ask where its database file is, but a client's default temp_directory is that path plus
# ".tmp". So the views follow a moved folder; the stored path serves clients that changed the setting.
FOLDER_IN_FILE = r"""
CREATE OR REPLACE MACRO store_folder() AS CASE
    WHEN ends_with(current_setting('temp_directory'), 'mosscap.duckdb.tmp')
    THEN regexp_replace(current_setting('temp_directory')[:-19], '([*?\[])', '[\1]', 'g') || 'store'
    ELSE {stored} END;
CREATE OR REPLACE MACRO has_older_parts() AS false;
"""


def connect(store: Store, views: str) -> duckdb.DuckDBPyConnection:
    """A private in-memory database with the store's views. It takes no lock on mosscap.duckdb."""
    spill = store.scratch() / uuid.uuid4().hex
    connection = duckdb.connect(config={**CONFIG, "temp_directory": str(spill)})
    connection.execute(NO_PROGRESS_BAR)
    connection.execute(f"CREATE MACRO has_older_parts() AS {store.has_older_parts}")
    connection.execute(f"CREATE MACRO store_folder() AS {_folder_literal(store)}; {views}")
    return connection


def shared_cursor(store: Store, views: str) -> duckdb.DuckDBPyConnection:
    """For work that leaves only temporary things behind, and so need not bind the views all over again."""
    store.scratch()
    cursor = _shared(store, views).cursor()
    cursor.execute(NO_PROGRESS_BAR)
    return cursor


@lru_cache(maxsize=1)
def _shared(store: Store, views: str) -> duckdb.DuckDBPyConnection:
    connection = connect(store, views)
    connection.execute("SET enable_external_file_cache = false")  # indexes are replaced under it
    return connection


def write_file(store: Store, views: str) -> None:
    """Create mosscap.duckdb, or bring its views up to date without touching the user's own tables."""
    path, stamp = store.folder.with_name(DATABASE), store.folder / "views.key"
    script = FOLDER_IN_FILE.format(stored=_folder_literal(store)) + views
    if not path.exists():
        with atomic_write(path) as partial:
            _run_in(partial, script)
    elif not stamp.exists() or stamp.read_text() != digest(script):
        try:
            _run_in(path, script)
        except (duckdb.IOException, duckdb.ConnectionException, duckdb.BinderException):
            print_message(f"{path} is open elsewhere, so a later run will refresh its views.")
            return
    else:
        return
    stamp.write_text(digest(script))


def shipped_sql(name: str) -> str:
    return (SQL / f"{name}.sql").read_text("utf-8")


def named_queries() -> dict[str, str]:
    queries = sorted((SQL / "queries").iterdir(), key=lambda query: query.name)
    return {query.name.removesuffix(".sql"): query.read_text("utf-8") for query in queries}


def query_summaries() -> dict[str, str]:
    """Each named query's opening comment."""
    return {name: text.splitlines()[0].removeprefix("-- ") for name, text in named_queries().items()}


def _run_in(path: Path, script: str) -> None:
    # The oldest file format, so that any client since DuckDB 1.0 opens it.
    with duckdb.connect(path, config={**CONFIG, "storage_compatibility_version": "v1.0.0"}) as connection:
        connection.execute(script)


def _folder_literal(store: Store) -> str:
    return "'" + glob.escape(str(store.folder)).replace("'", "''") + "'"
