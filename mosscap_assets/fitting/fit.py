"""The steps of `mosscap fit`."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import cast

from mosscap_assets.captioning.baselines.baseline import write_baseline
from mosscap_assets.fitting.adaptation import EmotionAdapter, reviewed_examples
from mosscap_assets.fitting.dataset.examples import Example, project_examples, read_targets, without
from mosscap_assets.fitting.dataset.feature_table import FeatureExtractor, FeatureTable
from mosscap_assets.fitting.heads.labels import check_sufficient
from mosscap_assets.fitting.heads.reference_baseline import reference_of
from mosscap_assets.fitting.heads.selection import figure_lines, fit_heads
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.asr.parakeet.backend import load_encoder
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.features import sentence_features
from mosscap_resources.scorers.probe.heads import baseline_beside, is_heads_file
from mosscap_resources.scorers.probe.scorer import ProbeSettings, heads_path, scorer_name
from mosscap_resources.system.progress import progress_bar

Say = Callable[[str], None]


@dataclass(frozen=True)
class FitRequest:
    target_files: Sequence[Path]
    project: Path | None = None
    max_sentences: int = 0
    """The most that are taken from the project."""
    hold_out: Sequence[str] = ()
    out: Path | None = None
    cache: Path | None = None
    note: str = ""


def run_fit(request: FitRequest, compute: ComputeSettings, say: Say) -> None:
    adapting = None if request.target_files else _scored_by_probe(request.project)
    out = request.out or (request.project or Path()) / f"{'adapted' if adapting else 'heads'}.safetensors"
    cache = request.cache or out.parent / "fit-cache"
    _check_destination(out)
    if adapting:
        adapter = EmotionAdapter(heads_path(cast(ProbeSettings, adapting.settings.scorer_settings)))
        examples = without(
            reviewed_examples(adapting, adapter.emotions, request.max_sentences, say), request.hold_out
        )
        check, fit = adapter.check_sufficient, adapter.fit_and_save
    else:
        examples, check, fit = _examples(request, say), check_sufficient, fit_and_save
    check(examples)
    try:
        for folder in (out.parent, cache):
            folder.mkdir(parents=True, exist_ok=True)
        table = _features(examples, cache, compute, say)
        check(table.examples)
        speakers = len({example.speaker for example in table.examples})
        say(f"Fitting on {len(table.examples):,} clips by {speakers:,} speakers")
        if not fit(table, out, request.note, say):
            return
    except OSError as error:
        raise MosscapError(f"Cannot write {error.filename or out}: {error.strerror}.") from error
    where = f"-p {shlex.quote(str(request.project))}" if request.project else "-p DIR"
    heads = shlex.quote(f"probe.heads={out.resolve()}")
    say(f"To use them: mosscap run {where} --set scoring.scorer=probe --set {heads}")


def fit_and_save(table: FeatureTable, out: Path, note: str, say: Say) -> bool:
    fit = fit_heads(table, note)
    for line in figure_lines(fit.heads.description):
        say(line)
    if not any(head.name in COLUMN for head in fit.heads.description.heads):
        raise MosscapError(
            "No head for a score held up, so nothing was written. Add more, and more varied, speakers."
        )
    baseline = reference_of(table, fit)
    fit.heads.save(out)
    write_baseline(baseline_beside(out), replace(baseline, scorer=scorer_name(out)))
    say(f"Wrote {out} and {baseline_beside(out).name}. Keep them together.")
    return True


def _scored_by_probe(folder: Path | None) -> Project | None:
    """Such a project has no better scores to fit to, but it may have been reviewed."""
    if folder is None:
        return None
    with GRAPH.connect(folder) as connection:
        scorers = connection.sql("SELECT DISTINCT scorer FROM sentence_scores").fetchall()
    project = Project.open(folder)
    return project if scorers == [("probe",)] == [(project.settings.scoring.scorer,)] else None


def _check_destination(out: Path) -> None:
    if out.suffix != ".safetensors":
        raise MosscapError(f"--out {out}: a heads file's name ends in .safetensors.")
    if out.exists() and not is_heads_file(out):
        raise MosscapError(f"--out {out} exists and is not a heads file. Choose another name.")


def _examples(request: FitRequest, say: Say) -> list[Example]:
    if not request.target_files and not request.project:
        raise MosscapError(
            "Give target files, or -p DIR for a project that was reviewed, or scored with laion or ears."
        )
    examples = []
    for file in request.target_files:
        found, without_audio = read_targets(file)
        say(f"{file}: {len(found):,} clips" + f"; {without_audio:,} more have no audio" * bool(without_audio))
        examples += found
    if request.project:
        with GRAPH.connect(request.project) as connection:
            found = project_examples(connection, request.project, request.max_sentences)
        say(f"{request.project}: {len(found):,} scored sentences")
        examples += found
    examples = without(examples, request.hold_out)
    if any(not example.speaker_is_named for example in examples):
        say("Unnamed voices count as new speakers in each recording; one that recurs flatters the figures.")
    return examples


def _features(examples: Sequence[Example], cache: Path, compute: ComputeSettings, say: Say) -> FeatureTable:
    extractor = FeatureExtractor(
        lambda waves: sentence_features(waves, load_encoder(compute)), cache, compute.precision
    )
    with progress_bar("Features", len(examples), "clips") as bar:
        table = extractor.table(examples, bar.update)
    for path, cause in extractor.set_aside.items():
        say(f"Set aside {path}: {cause}")
    return table
