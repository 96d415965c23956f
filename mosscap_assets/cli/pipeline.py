"""The commands that work on a project's results: run, plan, clean and save-baseline."""

import os
from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli.options import DEFAULT_PROJECT, FolderOption, OnlyOption, SetOption
from mosscap_resources.errors import MosscapError


def run(
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            help="Folders, files, globs, manifests or tar shards. They replace the remembered ones."
        ),
    ] = None,
    folder: FolderOption = DEFAULT_PROJECT,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The inputs' language, where no manifest gives one.")
    ] = None,
    overrides: SetOption = None,
    only: OnlyOption = None,
) -> None:
    """Caption recordings and write the export. Only what changed is redone."""
    from mosscap_assets.cli.report import print_report
    from mosscap_assets.engine import run as running
    from mosscap_assets.project import Project
    from mosscap_assets.settings import settings_file
    from mosscap_assets.stages.graph import GRAPH
    from mosscap_resources.languages import normalize_language

    changes = settings_file().parse(overrides or [])
    if language is not None:
        changes.setdefault("inputs", {})["language"] = language
    if inputs:
        paths = [os.path.abspath(path) for path in inputs]  # noqa: PTH100  (symlinks keep their names)
        before = Project.open(folder, changes).settings.inputs.paths
        changes.setdefault("inputs", {})["paths"] = paths
        if dropped := [path for path in before if path not in paths]:
            typer.echo(
                f"No longer inputs: {', '.join(dropped)}. Name them too to keep them in the export.", err=True
            )
        if before and set(before) != set(paths):
            # The remembered language described the old inputs, and would mislabel the new ones.
            changes["inputs"].setdefault("language", "")
    worked = running.run(
        GRAPH, Project.open(folder, changes), changes, list(map(normalize_language, only or []))
    )
    print_report(Project.open(folder), worked)


def plan(
    folder: FolderOption = DEFAULT_PROJECT, overrides: SetOption = None, only: OnlyOption = None
) -> None:
    """Say what a run would redo, and why. Changes no setting and no result."""
    from mosscap_assets.engine import plan as planning
    from mosscap_assets.project import Project
    from mosscap_assets.review.totals import counted
    from mosscap_assets.settings import settings_file
    from mosscap_assets.stages.graph import GRAPH
    from mosscap_resources.languages import normalize_language

    project = Project.open_existing(folder, settings_file().parse(overrides or []))
    steps = planning.plan(GRAPH, project, GRAPH.survey(project), list(map(normalize_language, only or [])))
    if not steps:
        print("Nothing to do: everything is up to date.")
    for step in steps:
        amount = counted(step.recordings, "recording") if step.recordings else "no recording"
        print(f"{step.asset:<17} {step.language or '':<4} {amount:<18} {step.why}")


def clean(folder: FolderOption = DEFAULT_PROJECT) -> None:
    """Free the results kept from earlier models and removed files, and retry files that crashed a worker."""
    from mosscap_assets.project import Project
    from mosscap_assets.stages.graph import GRAPH

    print(f"Freed {GRAPH.clean(Project.open_existing(folder)) / 1e6:,.2f} MB.")


def save_baseline(
    file: Annotated[Path, typer.Argument(help="The JSON file to write.")],
    folder: FolderOption = DEFAULT_PROJECT,
    name: Annotated[
        str | None, typer.Option(help="Which language or domain, where there are several.")
    ] = None,
) -> None:
    """Save the project's baseline, for baseline.source = "file" in another project."""
    from mosscap_assets.captioning.baseline import write_baseline
    from mosscap_assets.project import Project
    from mosscap_assets.stages.baseline_stats import published_baselines
    from mosscap_assets.stages.graph import GRAPH

    baselines = published_baselines(GRAPH.lineage(Project.open_existing(folder)).store)
    if name is None and len(baselines) == 1:
        [name] = baselines
    if name not in baselines:
        raise MosscapError(
            f"choose a baseline with --name. {folder} has: {', '.join(sorted(baselines)) or 'none yet'}"
        )
    if file.exists():
        raise MosscapError(f"{file} exists. Choose another name, or remove it.")
    write_baseline(file, baselines[name])
    print(f"Saved. Use it with: --set baseline.source=file --set baseline.file={file}")
