"""`mosscap verify`: how far a scorer's output agrees with known scores."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.baselines.baseline import EMOTION_RANGE
from mosscap_assets.fitting.dataset.examples import Example, read_targets
from mosscap_assets.fitting.heads.regression import correlation
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.config.section import Section
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.base import ScoringModel, Verification
from mosscap_resources.scorers.catalog import EMOTIONS, RANGES, SCORES
from mosscap_resources.scorers.registry import SCORERS
from mosscap_resources.system.progress import progress_bar

CLIPS_AT_ONCE = 32
MIN_FOR_R = 10
MIN_FOR_ERROR = 3
_MARKS = {True: "agrees", False: "DIFFERS", None: "too little known"}


@dataclass(frozen=True)
class Agreement:
    score: str
    clips: int
    r: float | None
    error: float | None
    """The mean absolute difference."""
    agrees: bool | None
    """None where too little is known to judge."""


def run_verify(
    file: Path,
    limit: int | None,
    name: str,
    settings: Section,
    compute: ComputeSettings,
    say: Callable[[str], None],
) -> bool:
    """Whether the scorer `name`, with its own `settings`, agrees with the file's first `limit` clips."""
    found, without_audio = read_targets(file)
    examples = [example for example in found if example.scores or example.top_emotions][:limit]
    if not examples:
        raise MosscapError(f"{file} has no row with `voicenet`, `emotions`, `genuineness` or `blend` scores.")
    scorer = SCORERS[name]
    bar = scorer.VERIFICATION
    model = scorer.load(settings.model_copy(update=bar.settings), compute)
    results = compare(examples, _scores(model, examples), bar)
    passed, verdict = _verdict(results, bar)
    say(_table(results))
    skipped = f" Rows without audio: {without_audio}." if without_audio else ""
    say(f"\nScored {len(examples)} clips with {name}.{skipped}")
    if bar.caveat:
        say(bar.caveat)
    say(verdict)
    return passed


def compare(examples: Sequence[Example], values: NDArray[np.float32], bar: Verification) -> list[Agreement]:
    """One result for each score that the scorer produces; `values` has a row for each example."""
    return [
        _agreement(name, examples, column, bar)
        for name, column in zip(SCORES, values.T, strict=True)
        if not np.isnan(column).all()
    ]


def _scores(model: ScoringModel, examples: Sequence[Example]) -> NDArray[np.float32]:
    values = []
    with progress_bar("Scoring", len(examples), "clips") as progress:
        for start in range(0, len(examples), CLIPS_AT_ONCE):
            waves = [load_audio(example.audio.path) for example in examples[start : start + CLIPS_AT_ONCE]]
            values.append(model.score(waves).values)
            progress.update(len(waves))
    return np.concatenate(values)


def _agreement(
    name: str, examples: Sequence[Example], ours: NDArray[np.float32], bar: Verification
) -> Agreement:
    known = np.array([example.scores.get(name, np.nan) for example in examples])
    # An emotion that is known only where it was strongest has too narrow a range to correlate over.
    scored = known[~np.isnan(known)]
    # Where the known scores hardly vary, rounding or noise would decide r.
    r = correlation(ours, known) if len(scored) >= MIN_FOR_R and scored.std() >= 0.1 else None
    salient = [(example.top_emotions or {}).get(name, np.nan) for example in examples]
    known = np.where(np.isnan(known), salient, known)
    errors = np.abs(ours - known)[~np.isnan(known)]
    error = float(errors.mean()) if len(errors) else None

    verdicts = [] if r is None else [r >= bar.lowest_r]
    if bar.largest_error is not None and error is not None and len(errors) >= MIN_FOR_ERROR:
        verdicts.append(error <= bar.largest_error * (EMOTION_RANGE if name in EMOTIONS else RANGES[name][1]))
    return Agreement(name, len(errors), r, error, all(verdicts) if verdicts else None)


def _table(results: Sequence[Agreement]) -> str:
    rows = [f"{'score':<28}{'clips':>6}{'r':>7}{'error':>7}"]
    for each in results:
        figures = "".join(f"{'-':>7}" if value is None else f"{value:7.2f}" for value in (each.r, each.error))
        rows.append(f"{each.score:<28}{each.clips:>6}{figures}  {_MARKS[each.agrees]}")
    return "\n".join(rows)


def _verdict(results: Sequence[Agreement], bar: Verification) -> tuple[bool, str]:
    judged = [each for each in results if each.agrees is not None]
    rule = f"r of at least {bar.lowest_r}"
    if bar.largest_error is not None:
        rule += f", mean error within {bar.largest_error:.0%} of the range"
    if bar.share < 1:
        rule += f", for {bar.share:.0%} of them"
    if not judged:
        fewest = MIN_FOR_R if bar.largest_error is None else MIN_FOR_ERROR
        reason = f"none of this scorer's scores is known for {fewest} varied clips or more"
        return False, f"NOT VERIFIED: {reason}."
    rest = f" {len(results) - len(judged)} more could not be judged." if len(judged) < len(results) else ""
    if differing := [each.score for each in judged if not each.agrees]:
        passed = len(judged) - len(differing) >= bar.share * len(judged)
        misses = f"{len(differing)} of {len(judged)} scores fall short ({rule}): {', '.join(differing)}"
        return passed, f"{'PASSED' if passed else 'FAILED'}: {misses}.{rest}"
    return True, f"PASSED: all {len(judged)} judged scores reach the threshold ({rule}).{rest}"
