"""Runs `dagster dev` for a project, and reloads it when the project's files are edited."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

from dagster_graphql import DagsterGraphQLClient, DagsterGraphQLClientError

from mosscap_assets.engine.wiring.instance import dagster_home, fail_abandoned_runs, open_instance
from mosscap_assets.project import PROJECT_VARIABLE, Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.files import write_text
from mosscap_resources.keys import digest
from mosscap_resources.loopback import HOST, require_free_port
from mosscap_resources.store.locks import holding, is_held

LOCATION = "mosscap"
WORKSPACE = f"""\
load_from:
  - python_module: {{module_name: mosscap_assets.definitions, location_name: {LOCATION}}}
"""
POLL_S = 2


def serve(project: Project, port: int) -> int:
    require_free_port(port)
    store, home = project.store.folder, dagster_home(project)
    if is_held(store, "ui"):
        raise MosscapError(f"mosscap ui is already running for {project.folder}.")
    with holding(store, "ui"):
        GRAPH.set_up(project)
        with open_instance(project) as instance:
            if not any(
                is_held(store, lock.stem) for lock in (store / "locks").iterdir() if lock.stem != "ui"
            ):
                fail_abandoned_runs(instance, {})
        write_text(home / "workspace.yaml", WORKSPACE)
        print(f"Starting the UI at http://{HOST}:{port}/asset-groups. Ctrl-C stops it.", flush=True)
        options = ["--host", HOST, "--port", str(port), "--log-level", "warning"]
        dagster = subprocess.Popen(
            [sys.executable, "-Wignore", "-m", "dagster", "dev", *options],
            cwd=home,
            env={**os.environ, "DAGSTER_HOME": str(home), PROJECT_VARIABLE: str(project.folder)},
        )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return _reload_on_edits(project, dagster, port)
        finally:
            dagster.terminate()
            dagster.wait()


def _reload_on_edits(project: Project, dagster: subprocess.Popen, port: int) -> int:
    """The assets' versions are fixed when Dagster loads them, so an edit shows only after a reload."""
    loaded = _definitions_key(project)
    while True:
        with suppress(subprocess.TimeoutExpired):
            return dagster.wait(POLL_S)
        if (current := _definitions_key(project)) != loaded:
            with suppress(DagsterGraphQLClientError):  # still starting: the next round tries again
                DagsterGraphQLClient(HOST, port).reload_repository_location(LOCATION)
                loaded = current


def _definitions_key(project: Project) -> str:
    try:
        edited = Project.open(project.folder)
        return digest(edited.settings, GRAPH.code_versions(edited))
    except MosscapError as error:
        return str(error)
