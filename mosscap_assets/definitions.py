"""The Dagster definitions of one project. The command line runs the same assets."""

import os
from functools import partial
from pathlib import Path

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P
from mosscap_assets.evaluation import report
from mosscap_assets.orchestration.assets import define_assets
from mosscap_assets.orchestration.automation import define_automation
from mosscap_assets.orchestration.reports import define_report
from mosscap_assets.orchestration.resources import define_resources
from mosscap_assets.orchestration.settings import AutomationSettings
from mosscap_assets.orchestration.specs import asset_specs
from mosscap_assets.orchestration.staleness import define_staleness
from mosscap_assets.project import DEFAULT_FOLDER, PROJECT_VARIABLE, Project
from mosscap_assets.settings import load_settings
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError


def define_project(
    graph: StageGraph[P], project: P, automation: AutomationSettings, refusal: str = ""
) -> dg.Definitions:
    """If one of the project's files is invalid, the graph still loads, and every run fails with the error."""
    versions = dict.fromkeys((stage.name for stage in graph.stages), "unknown")
    if not refusal:
        try:
            graph.set_up(project)
            versions = graph.code_versions(project)
        except MosscapError as error:
            refusal = str(error)
    specs = asset_specs(graph, project, versions)
    return dg.Definitions.merge(
        dg.Definitions(
            define_assets(graph, project, specs, refusal),
            resources=define_resources(graph, project),
            # One process a run, so that its stages share their loaded models.
            executor=dg.in_process_executor,
        ),
        define_staleness(graph, project, specs),
        define_automation(graph, project, automation),
    )


@dg.definitions
def defs() -> dg.Definitions:
    folder = Path(os.environ.get(PROJECT_VARIABLE, DEFAULT_FOLDER)).resolve()
    try:
        project, refusal = Project.open(folder), ""
    except MosscapError as error:
        project, refusal = Project(folder, load_settings(None)), str(error)
    return dg.Definitions.merge(
        define_project(GRAPH, project, project.settings.automation, refusal),
        define_report(report.ASSET, list(GRAPH.outputs), partial(report.dagster_summary, project.store)),
    )
