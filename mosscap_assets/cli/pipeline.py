"""The commands that work on a project's results: run, plan, clean, save-baseline and update-lexicon."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli.options import DEFAULT_PROJECT, FolderOption, OnlyOption, SetOption, confirm_upgrade
from mosscap_resources.errors import MosscapError, NothingToExport
from mosscap_resources.system.progress import print_message, progress_bar
from mosscap_resources.text.formatting import counted, format_hours
from mosscap_resources.text.languages import normalize_language

InputsArgument = Annotated[
    list[Path] | None,
    typer.Argument(
        help="Folders, files, globs, manifests, tar shards or Parquet files to add to the project."
    ),
]
LanguageOption = Annotated[
    str | None,
    typer.Option(
        metavar="CODE",
        help="The language of the named inputs, or of all if none is named. A manifest overrides it.",
    ),
]
ReplaceOption = Annotated[bool, typer.Option("--replace", help="Keep only the inputs that are named here.")]
RemoveOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--remove",
        metavar="PATH",
        help="Drop an input that was named before, or all under a folder. Repeatable.",
    ),
]
ForgetOption = Annotated[
    bool,
    typer.Option(
        "--forget-missing",
        help="Confirm that a folder whose recordings are all missing was removed on purpose.",
    ),
]


def run(
    inputs: InputsArgument = None,
    folder: FolderOption = DEFAULT_PROJECT,
    language: LanguageOption = None,
    overrides: SetOption = None,
    only: OnlyOption = None,
    replace: ReplaceOption = False,
    remove: RemoveOption = None,
    forget_missing: ForgetOption = False,
) -> None:
    """Caption recordings and write the export. Only what changed is redone.

    The project remembers the inputs and settings, unless the command is refused. If no row is left to
    export, the old export is kept, the rejections are listed, and the exit status is 1.
    """
    with progress_bar("Working"):
        from mosscap_assets.cli.inputs import removed_inputs, requested_changes
        from mosscap_assets.cli.report import print_report
        from mosscap_assets.orchestration import run as running
        from mosscap_assets.project import Project
        from mosscap_assets.stages.graph import GRAPH
        from mosscap_resources.store.locks import RUN_LOCK, hold_lock

        changes = partial(requested_changes, folder, overrides, inputs, language, remove, replace)
        chosen = list(map(normalize_language, only or []))
        # Worked out again under the lock: a run that we wait for may add inputs of its own.
        with hold_lock(Project.open(folder, changes()).store.folder, RUN_LOCK):
            project = Project.open(folder, final := changes())
            GRAPH.repair(project, confirm_upgrade)
            if inputs and len(paths := project.settings.inputs.paths) > len(inputs):
                print_message(f"{len(paths)} inputs in all. --replace keeps only those that you name.")
            worked, empty = True, None
            try:
                worked = running.run(GRAPH, project, final, chosen, removed_inputs(project, forget_missing))
            except NothingToExport as error:
                empty = error
    print_report(Project.open(folder), worked, has_export=not empty)
    if empty:
        raise empty


def plan(
    inputs: InputsArgument = None,
    folder: FolderOption = DEFAULT_PROJECT,
    language: LanguageOption = None,
    overrides: SetOption = None,
    only: OnlyOption = None,
    replace: ReplaceOption = False,
    remove: RemoveOption = None,
    forget_missing: ForgetOption = False,
) -> None:
    """Show what a run would redo, and why. Changes no setting and no result."""
    with progress_bar("Planning"):
        from mosscap_assets.cli.inputs import removed_inputs, requested_changes
        from mosscap_assets.cli.report import print_sources
        from mosscap_assets.engine import plan as planning
        from mosscap_assets.project import Project
        from mosscap_assets.stages.graph import GRAPH

        changes = requested_changes(folder, overrides, inputs, language, remove, replace)
        project = (Project.open if "inputs" in changes else Project.open_existing)(folder, changes)
        notice, project = GRAPH.upgrade_notice(project), GRAPH.readable(project)
        scanned = GRAPH.scan_inputs(project, removed_inputs(project, forget_missing))
        chosen = list(map(normalize_language, only or []))
        planning.check_languages(GRAPH, project, scanned, chosen)
        steps = planning.plan(GRAPH, project, scanned, chosen)
    if notice:
        print(notice)
    if not steps:
        print("Nothing to do: everything is up to date.")
    for step in steps:
        amount = counted(step.recordings, "recording") if step.recordings else "no recording"
        print(f"{step.asset:<17} {step.language or '':<4} {amount:<18} {step.why}")
    print_sources(project, scanned)


def clean(
    folder: FolderOption = DEFAULT_PROJECT,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
) -> None:
    """Delete the stored results of earlier models and of removed recordings.

    It first says how many hours of audio the models would have to redo, and asks. The words and names of
    removed recordings are erased, with the Dagster runs that show them. Corrections and edited-exports/ stay.
    Files that crashed a worker are tried again by the next run.
    """
    from mosscap_assets.engine import clean as cleaning
    from mosscap_assets.orchestration.forgetting import forget_recordings
    from mosscap_assets.project import Project
    from mosscap_assets.stages.graph import GRAPH

    def confirm(unused: list[cleaning.UnusedResults]) -> None:
        if unused:
            print("This deletes work that the models would have to redo, should you go back to it:")
            for label, recordings, seconds in unused:
                print(f"  {label}: {format_hours(seconds)} of audio, in {counted(recordings, 'recording')}")
            if not yes:
                typer.confirm("Delete it? (--yes does not ask)", abort=True)

    GRAPH.repair(project := Project.open_existing(folder), confirm_upgrade)
    freed = cleaning.clean(GRAPH, project, confirm, partial(forget_recordings, project))
    print(f"Freed {freed / 1e6:,.2f} MB.")


def save_baseline(
    file: Annotated[Path, typer.Argument(help="The JSON file to write.")],
    folder: FolderOption = DEFAULT_PROJECT,
    name: Annotated[
        str | None, typer.Option(help="The language or domain, if there are several baselines.")
    ] = None,
) -> None:
    """Save the project's baseline, for baseline.source = "file" in another project."""
    from mosscap_assets.captioning.baselines.baseline import write_baseline
    from mosscap_assets.project import Project
    from mosscap_assets.stages.baseline_stats import published_baselines
    from mosscap_assets.stages.graph import GRAPH

    baselines = published_baselines(GRAPH.readable(Project.open_existing(folder)).store)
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


def update_lexicon(folder: FolderOption = DEFAULT_PROJECT) -> None:
    """Update an edited lexicon to this release's default words, and keep your edits.

    The old file is saved as lexicon.old-1.toml. A lexicon that was never edited is updated by any run.
    """
    from mosscap_assets.captioning.lexicon import adopt_default_words, has_earlier_words
    from mosscap_assets.project import Project

    if not has_earlier_words(Project.open_existing(folder).folder):
        print("Nothing to do: the project has no edited lexicon of an earlier release.")
        return
    print(f"Updated. The old lexicon is {adopt_default_words(folder)}. The next run rewords the captions.")
