"""The Dagster definitions of one project. The command line runs the same assets."""

import os
from pathlib import Path

import dagster as dg

from mosscap_assets.orchestration.definitions import define_project
from mosscap_assets.project import DEFAULT_FOLDER, PROJECT_VARIABLE, Project
from mosscap_assets.settings import load_settings
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError


@dg.definitions
def defs() -> dg.Definitions:
    folder = Path(os.environ.get(PROJECT_VARIABLE, DEFAULT_FOLDER)).resolve()
    try:
        project, refusal = Project.open(folder), ""
    except MosscapError as error:
        project, refusal = Project(folder, load_settings(None)), str(error)
    return define_project(GRAPH, project, project.settings.automation, refusal)
