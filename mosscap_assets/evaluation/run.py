"""One named evaluation, from its prompts to its rows in the project's views."""

import re
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from mosscap_assets.evaluation.judging import judge_take
from mosscap_assets.evaluation.listening import listen
from mosscap_assets.evaluation.obedience import results
from mosscap_assets.evaluation.prompts import FILE_NAME, PROMPTS_FILE, Prompt, as_lines, read_prompts
from mosscap_assets.evaluation.suite import taught_concepts, write_suite
from mosscap_assets.evaluation.takes import SpeechServer, takes_in
from mosscap_assets.project import Project
from mosscap_assets.stages.baseline_stats import published_baselines
from mosscap_assets.stages.evaluations import OBEDIENCE, TAKES
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import hold_lock
from mosscap_resources.system.files import storable_path, write_text


def evaluate(project: Project, name: str, prompts_file: Path | None, source: SpeechServer | Path) -> None:
    """Takes and measurements that an earlier try finished are kept."""
    if not re.fullmatch(FILE_NAME, name):
        raise MosscapError(f"--name {name}: use letters, digits, dots, dashes and underscores.")
    folder = project.evaluations_folder / name
    with hold_lock(project.store.folder, f"evaluation-{name}"):
        prompts, refusals = _prompts(project, folder, prompts_file), {}
        if isinstance(source, SpeechServer):
            _save_prompts(folder, prompts)
            refusals = source.generate(prompts, source_folder := folder / "audio")
        else:
            source_folder = source
        if not (files := takes_in(source_folder, prompts)) and not refusals:
            raise MosscapError(
                f"{source_folder} has no audio file that is named for a prompt, as {prompts[0].id}.wav."
            )
        heard = listen(project, folder, prompts, files).rows_by_key("id", named=True)
        takes = {each.id: judge_take(each, heard.get(each.id, ()), refusals.get(each.id)) for each in prompts}
        with GRAPH.connect(project.folder) as connection:
            taught = taught_concepts(connection)
        baseline = min(published_baselines(project.store).items(), default=(None, None))[1]
        obedience, rows = results(takes, project, baseline, taught)
        paths = [path and storable_path(str(_portable(path, project))) for path in map(files.get, rows["id"])]
        rows = rows.with_columns(audio=pl.Series(paths, dtype=pl.String))
        for table, own in ((TAKES, rows), (OBEDIENCE, obedience)):
            project.store.publish(table.name, name, own.with_columns(evaluation=pl.lit(name)), {})


def _portable(path: Path, project: Project) -> Path:
    return path.relative_to(project.folder) if path.is_relative_to(project.folder) else path


def _prompts(project: Project, folder: Path, given: Path | None) -> list[Prompt]:
    """The file given, else the evaluation's own from an earlier try, else the project's, else a new suite."""
    files = (given, *(path for each in (folder, folder.parent) if (path := each / PROMPTS_FILE).exists()))
    if file := next(filter(None, files), None):
        return read_prompts(file)
    with GRAPH.connect(project.folder) as connection:
        return write_suite(project, connection)


def _save_prompts(folder: Path, prompts: Sequence[Prompt]) -> None:
    """Takes are found by their ids, so those of other prompts must never stand in for these."""
    path, audio = folder / PROMPTS_FILE, folder / "audio"
    if path.exists() and any(audio.glob("*.wav")) and read_prompts(path) != list(prompts):
        raise MosscapError(f"{folder} holds the takes of other prompts. Choose another --name, or delete it.")
    write_text(path, as_lines(prompts))
