"""The steps of `mosscap fit`."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mosscap_assets.captioning.baseline import write_baseline
from mosscap_assets.fitting.examples import Example, project_examples, read_targets, without
from mosscap_assets.fitting.feature_table import Extractor, Table
from mosscap_assets.fitting.labels import check_sufficient
from mosscap_assets.fitting.reference_baseline import reference_of
from mosscap_assets.fitting.selection import figure_lines, fit_heads
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.asr.parakeet.encoder import load_encoder
from mosscap_resources.errors import MosscapError
from mosscap_resources.progress import progress_bar
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.features import sentence_features
from mosscap_resources.scorers.probe.heads import baseline_beside, is_heads_file
from mosscap_resources.scorers.probe.scorer import scorer_name
from mosscap_resources.section import ComputeSettings

Say = Callable[[str], None]


@dataclass(frozen=True)
class Request:
    target_files: Sequence[Path]
    project: Path | None
    max_sentences: int
    hold_out: Sequence[str]
    out: Path
    cache: Path
    note: str


def run_fit(request: Request, compute: ComputeSettings, say: Say) -> None:
    _check_destination(request.out)
    examples = _examples(request, say)
    check_sufficient(examples)
    try:
        for folder in (request.out.parent, request.cache):
            folder.mkdir(parents=True, exist_ok=True)
        table = _features(examples, request.cache, compute, say)
        fit_and_save(table, request.out, request.note, say)
    except OSError as error:
        raise MosscapError(f"Cannot write {error.filename or request.out}: {error.strerror}.") from error
    where = f"-p {shlex.quote(str(request.project))}" if request.project else "-p DIR"
    heads = shlex.quote(f"probe.heads={request.out.resolve()}")
    say(f"To use them: mosscap run {where} --set scoring.scorer=probe --set {heads}")


def fit_and_save(table: Table, out: Path, note: str, say: Say) -> None:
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


def _check_destination(out: Path) -> None:
    if out.suffix != ".safetensors":
        raise MosscapError(f"--out {out}: a heads file's name ends in .safetensors.")
    if out.exists() and not is_heads_file(out):
        raise MosscapError(f"--out {out} exists and is not a heads file. Choose another name.")


def _examples(request: Request, say: Say) -> list[Example]:
    if not request.target_files and not request.project:
        raise MosscapError("Give target files, or -p DIR for a project that was scored with laion or ears.")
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


def _features(examples: Sequence[Example], cache: Path, compute: ComputeSettings, say: Say) -> Table:
    extractor = Extractor(
        lambda waves: sentence_features(waves, load_encoder(compute)), cache, compute.precision
    )
    with progress_bar("Features", len(examples), "clips") as bar:
        table = extractor.table(examples, bar.update)
    for path, cause in extractor.set_aside.items():
        say(f"Set aside {path}: {cause}")
    check_sufficient(table.examples)
    say(f"Fitting on {len(table.examples):,} clips by {len({e.speaker for e in table.examples}):,} speakers")
    return table
