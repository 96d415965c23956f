"""The steps of `mosscap fit`."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mosscap_assets.captioning.baselines.baseline import write_baseline
from mosscap_assets.captioning.labels.learnt import LEARNT_FILE
from mosscap_assets.fitting.dataset.examples import Example, project_examples, read_targets, without
from mosscap_assets.fitting.dataset.feature_table import FeatureExtractor, FeatureTable
from mosscap_assets.fitting.heads.labels import check_sufficient
from mosscap_assets.fitting.heads.reference_baseline import reference_of
from mosscap_assets.fitting.heads.selection import figure_lines, fit_heads
from mosscap_assets.fitting.learning.command import learn_labels
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.asr.parakeet.backend import load_encoder
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.base import Embeds
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.features import sentence_features
from mosscap_resources.scorers.probe.heads import baseline_beside, is_heads_file
from mosscap_resources.scorers.probe.scorer import scorer_name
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
    apply: bool = False


def run_fit(request: FitRequest, compute: ComputeSettings, say: Say) -> None:
    if request.apply and not request.project:
        raise MosscapError("--apply needs the project that is to use the result: -p DIR")
    if request.project and not request.target_files and _learns_labels(request.project):
        if request.out:
            raise MosscapError(f"--out names a heads file. Learnt labels go to {LEARNT_FILE}, with --apply.")
        learn_labels(request.project, request.apply, request.max_sentences, request.hold_out, say)
        return
    out = request.out or (request.project or Path()) / "heads.safetensors"
    cache = request.cache or out.parent / "fit-cache"
    _check_destination(out)
    check_sufficient(examples := read_examples(request, say))
    try:
        for folder in (out.parent, cache):
            folder.mkdir(parents=True, exist_ok=True)
        table = feature_table(examples, cache, compute, say)
        check_sufficient(table.examples)
        speakers = len({example.speaker for example in table.examples})
        say(f"Fitting on {len(table.examples):,} clips by {speakers:,} speakers")
        fit_and_save(table, out, request.note, say)
    except OSError as error:
        raise MosscapError(f"Cannot write {error.filename or out}: {error.strerror}.") from error
    where = f"-p {shlex.quote(str(request.project))}" if request.project else "-p DIR"
    if request.project and request.apply:
        changes = {"scoring": {"scorer": "probe"}, "probe": {"heads": str(out.resolve())}}
        Project.open_existing(request.project, changes).remember(changes)
        say(f"The project now uses them. Next: mosscap run {where}")
    else:
        heads = shlex.quote(f"probe.heads={out.resolve()}")
        say(f"To use them: mosscap run {where} --set scoring.scorer=probe --set {heads}")


def fit_and_save(table: FeatureTable, out: Path, note: str, say: Say) -> None:
    fit = fit_heads(table, note)
    for line in figure_lines(fit.heads.description):
        say(line)
    if not any(head.name in COLUMN for head in fit.heads.description.heads):
        raise MosscapError(
            "No head for a score passed validation, so nothing was written. Add more, and more varied, "
            "speakers."
        )
    baseline = reference_of(table, fit)
    fit.heads.save(out)
    write_baseline(baseline_beside(out), replace(baseline, scorer=scorer_name(out)))
    say(f"Wrote {out} and {baseline_beside(out).name}. Keep them together.")


def _learns_labels(folder: Path) -> bool:
    """A project that the probe scored has no better scores to fit heads to, but it may have labels."""
    with GRAPH.connect(folder) as connection:
        scorers = connection.sql("SELECT DISTINCT scorer FROM sentence_scores").fetchall()
    settings = Project.open(folder).settings
    return scorers == [(settings.scoring.scorer,)] and isinstance(settings.scorer, Embeds)


def _check_destination(out: Path) -> None:
    if out.suffix != ".safetensors":
        raise MosscapError(f"--out {out}: a heads file's name ends in .safetensors.")
    if out.exists() and not is_heads_file(out):
        raise MosscapError(f"--out {out} exists and is not a heads file. Choose another name.")


def read_examples(request: FitRequest, say: Say) -> list[Example]:
    if not request.target_files and not request.project:
        raise MosscapError(
            "Give target files, or -p DIR for a project that has labels, or was scored with laion or ears."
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
        say("Unnamed voices count as new speakers in each recording; one that recurs inflates the figures.")
    return examples


def feature_table(
    examples: Sequence[Example], cache: Path, compute: ComputeSettings, say: Say
) -> FeatureTable:
    extractor = FeatureExtractor(
        lambda waves: sentence_features(waves, load_encoder(compute)), cache, compute.precision
    )
    with progress_bar("Features", len(examples), "clips") as bar:
        table = extractor.table(examples, bar.update)
    for path, cause in extractor.set_aside.items():
        say(f"Set aside {path}: {cause}")
    return table
