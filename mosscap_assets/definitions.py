"""The Dagster definitions of one project. The command line runs the same assets."""

import os
from pathlib import Path

import dagster as dg

from mosscap_assets.engine.wiring.assets import define_assets
from mosscap_assets.engine.wiring.resources import define_resources
from mosscap_assets.engine.wiring.triggers import define_triggers
from mosscap_assets.project import DEFAULT_FOLDER, PROJECT_VARIABLE, Project
from mosscap_assets.stages.graph import GRAPH


@dg.definitions
def defs() -> dg.Definitions:
    project = Project.open(Path(os.environ.get(PROJECT_VARIABLE, DEFAULT_FOLDER)))
    GRAPH.set_up(project)
    return dg.Definitions.merge(
        dg.Definitions(
            define_assets(GRAPH, project),
            resources=define_resources(GRAPH, project),
            # One process a run, so that transcription and scoring share their loaded models.
            executor=dg.in_process_executor,
        ),
        define_triggers(GRAPH, project, project.settings.automation),
    )
