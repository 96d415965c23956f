"""Runs `dagster dev` for a project, and reloads it when the project's files are edited."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

from mosscap_assets.cli.options import confirm_upgrade
from mosscap_assets.orchestration.instance import dagster_home, fail_runs, open_instance
from mosscap_assets.project import PROJECT_VARIABLE, Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import UI_LOCK, hold_lock, is_busy, is_held
from mosscap_resources.system.files import write_text
from mosscap_resources.system.loopback import HOST, require_free_port

LOCATION = "mosscap"
WORKSPACE = f"""\
load_from:
  - python_module: {{module_name: mosscap_assets.definitions, location_name: {LOCATION}}}
"""
OPENING_PAGE = "/assets/export"
POLL_S = 2
# The first look at a large corpus hashes it.
PATIENT_SENSORS = {"DAGSTER_SENSOR_GRPC_TIMEOUT_SECONDS": "86400"}


def serve(project: Project, port: int) -> int:
    require_free_port(port)
    store, home = project.store.folder, dagster_home(project)
    if is_held(store, UI_LOCK):
        raise MosscapError(f"mosscap ui is already running for {project.folder}.")
    with hold_lock(store, UI_LOCK):
        GRAPH.set_up(project, confirm_upgrade)
        with open_instance(project) as instance:
            if not is_busy(store):
                fail_runs(instance, {})
        write_text(home / "workspace.yaml", WORKSPACE)
        print(f"Starting the UI at http://{HOST}:{port}{OPENING_PAGE}. Ctrl-C stops it.", flush=True)
        options = ["--host", HOST, "--port", str(port), "--log-level", "warning"]
        dagster = subprocess.Popen(
            [sys.executable, "-Wignore", "-m", "dagster", "dev", *options],
            cwd=home,
            env={
                **PATIENT_SENSORS,
                **os.environ,
                "DAGSTER_HOME": str(home),
                PROJECT_VARIABLE: str(project.folder),
            },
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return _reload_on_edits(project, dagster, port)
        finally:
            dagster.terminate()
            dagster.wait()


def _reload_on_edits(project: Project, dagster: subprocess.Popen, port: int) -> int:
    """The assets' versions are fixed when Dagster loads them, so an edit shows only after a reload."""
    loaded, was_invalid = GRAPH.settings_key(project), False
    while True:
        with suppress(subprocess.TimeoutExpired):
            return dagster.wait(POLL_S)
        # While a file is invalid, the last good definitions stay.
        if (current := GRAPH.settings_key(project)) and (current != loaded or was_invalid):
            with suppress(DagsterGraphQLClientError):  # still starting: the next round tries again
                DagsterGraphQLClient(HOST, port).reload_repository_location(LOCATION)
                loaded, was_invalid = current, False
        was_invalid |= not current
