"""Adapts the heads' emotions to what a user accepted and corrected in review, if that helps held-out data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, optimize, special, stats
from sklearn.model_selection import GroupKFold

from mosscap_assets.captioning.baselines.baseline import BaselineSettings, read_baseline, write_baseline
from mosscap_assets.corrections.review_log import read_review_log
from mosscap_assets.corrections.sentences import resolve
from mosscap_assets.fitting.dataset.examples import SENTENCE_COLUMNS, Example, sentence_example
from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import COLUMN, EMOTIONS
from mosscap_resources.scorers.emotion_classes import NAMED_SCORE
from mosscap_resources.scorers.probe.heads import (
    FloatArray,
    Heads,
    baseline_beside,
    standardised,
)
from mosscap_resources.scorers.probe.scorer import scorer_name

_HEARD = """
SELECT recording_id, sentence_id, heard AS text, start_s, end_s FROM sentences
WHERE recording_id IN (SELECT unnest(?::VARCHAR[]))
"""
_LABELLED = f"""
SELECT a.sentence_id, a.sentence_id IN (SELECT sentence_id FROM gated_emotions), {SENTENCE_COLUMNS}
FROM sentences a JOIN raw_audio r USING (recording_id)
WHERE a.sentence_id IN (SELECT unnest(?::VARCHAR[])) AND a.end_s > a.start_s ORDER BY md5(a.sentence_id)
"""

PLAIN, SET = "neutral", "review"
FOLDS, MIN_FOLDS = 5, 3
MIN_OF_A_SIDE = 10
PENALTY = 200.0
"""With about 2,000 standardised features, this expects a sentence's log-odds to move by about 3."""
SIGNIFICANCE = 0.05
WRONG_SHARE_ALLOWED = 0.05

Labels = NDArray[np.intp]
"""A label is 0 for plain speech, and otherwise the emotion's place, counted from 1."""


def reviewed_examples(
    project: Project, emotions: Collection[str], limit: int, say: Callable[[str], None]
) -> list[Example]:
    """Each has one of the `emotions`, or is plain. A correction outranks an earlier acceptance."""
    said = {name: h.accepted for name, h in read_review_log(project.folder).items() if h.accepted is not None}
    corrections = project.corrections.sentences
    with GRAPH.connect(project.folder) as connection:
        heard = connection.sql(_HEARD, params=[[c.recording_id for c in corrections]]).pl()
        outcomes = resolve(heard, corrections).outcomes
        corrected = {
            each.sentence_id: [project.lexicon.meaning(phrase) or "" for phrase in each.caption]
            for each in outcomes
            if each.caption is not None
        }
        said |= corrected
        rows = connection.execute(
            _LABELLED, [list(said.keys() - {o.sentence_id for o in outcomes if o.drop})]
        ).fetchall()
    examples = []
    for sentence_id, was_salient, *columns in rows:
        named = [concept for concept in said[sentence_id] if concept in EMOTIONS]
        # The user never saw an emotion that the gate held back, and a phrase of their own may be any.
        unclear = "" in said[sentence_id] or (was_salient and sentence_id not in corrected)
        label = named[0] if len(set(named)) == 1 else None if named or unclear else PLAIN
        if label in (PLAIN, *emotions):
            examples.append(replace(sentence_example(*columns), emotion=label, collection=SET))
    say(f"{project.folder}: {len(rows):,} captions accepted or corrected")
    if left_out := len(rows) - len(examples):
        say(f"Left out {left_out:,} that name two emotions or one that the heads lack, or leave it in doubt")
    return examples[:limit]


class EmotionCounts(NamedTuple):
    right: int
    missed: int
    wrong: int
    """Named with an emotion that the sentence does not have."""

    def __str__(self) -> str:
        return f"{self.right / sum(self):.0%} right; emotions: {self.missed:,} missed, {self.wrong:,} wrong"


class EmotionAdapter:
    def __init__(self, heads: Path) -> None:
        # Heads that have met the labels would pass any test on them, so each fit starts from the unadapted.
        given = Heads.read(heads)
        self._origin = Heads.read(_origin_beside(heads)) if SET in given.description.fitted_on else given
        self._baseline = read_baseline(baseline_beside(heads), [], BaselineSettings())
        described = self._origin.description.heads
        self._columns = [column for column, head in enumerate(described) if head.kind == "emotion_class"]
        self.emotions = [described[column].name for column in self._columns]
        if not self.emotions:
            raise MosscapError(f"{heads} has no emotion classes to adapt. The shipped heads do.")

    def check_sufficient(self, examples: Sequence[Example]) -> None:
        plain = sum(example.emotion == PLAIN for example in examples)
        if min(plain, len(examples) - plain) < MIN_OF_A_SIDE:
            raise MosscapError(
                f"Adapting the heads takes {MIN_OF_A_SIDE} accepted or corrected captions with an emotion "
                f"({', '.join(self.emotions)}) and as many without; there are {len(examples) - plain} and "
                f"{plain}. Go through more in `mosscap review`. To fit to scores instead, the project needs "
                "sentences scored by laion or ears: --set scoring.scorer=ears"
            )

    def fit_and_save(self, table: FeatureTable, out: Path, note: str, say: Callable[[str], None]) -> bool:
        classes = [PLAIN, *self.emotions]
        labels = table.per_row(lambda example: classes.index(example.emotion or PLAIN), np.intp)
        seconds = table.per_row(lambda example: np.ptp(example.sentence or 0))
        unit, groups = _groups(table)
        before, after = self.named(self._origin, table.features, seconds), np.zeros_like(labels)
        for learnt, tested in GroupKFold(min(FOLDS, len(set(groups)))).split(labels, groups=groups):
            heads = self.adapted(table.features[learnt], labels[learnt])
            after[tested] = self.named(heads, table.features[tested], seconds[tested])
        say(f"On {unit} left out of each fit, of {len(labels):,} sentences:")
        say(f"  Before:  {count_emotions(before, labels)}\n  Adapted: {count_emotions(after, labels)}")
        is_gain, verdict = _verdict(before, after, labels)
        say(verdict)
        if is_gain:
            self._save(self.adapted(table.features, labels), len(labels), out, note)
            say(f"Wrote {out}. Keep {baseline_beside(out).name} and {_origin_beside(out).name} beside it.")
        return is_gain

    def adapted(self, features: FloatArray, labels: Labels) -> Heads:
        heads = self._origin
        design = standardised(features, heads.centre, heads.scale)
        weights = heads.weights.copy()
        weights[:, self._columns] += _shift(design, design @ weights[:, self._columns], labels)
        return replace(heads, weights=weights)

    def named(self, heads: Heads, features: FloatArray, seconds: FloatArray) -> Labels:
        scores = heads.predict(features, seconds)[0][:, [COLUMN[name] for name in self.emotions]]
        return np.where(scores.max(axis=1) > NAMED_SCORE, scores.argmax(axis=1) + 1, 0)

    def _save(self, heads: Heads, count: int, out: Path, note: str) -> None:
        old = heads.description
        facts = {"fitted_on": old.fitted_on | {SET: count}, "note": f"{old.note} {note}".strip()}
        self._origin.save(_origin_beside(out))
        replace(heads, description=old.model_copy(update=facts)).save(out)
        # Emotions lie on a fixed scale, and no other score has moved.
        write_baseline(baseline_beside(out), replace(self._baseline, scorer=scorer_name(out)))


def _origin_beside(heads: Path) -> Path:
    return heads.with_suffix(".origin.safetensors")


def _groups(table: FeatureTable) -> tuple[str, NDArray]:
    """The largest unit that there are enough of, since what is learnt should carry to others."""
    recordings = table.per_row(lambda example: example.content_id, object)
    units = (("speakers", table.speakers), ("recordings", recordings))
    return next((unit for unit in units if len(set(unit[1])) >= MIN_FOLDS), ("sentences", table.owner))


def _shift(design: FloatArray, log_odds: FloatArray, labels: Labels) -> FloatArray:
    """The change of weights that best fits the labels, under a penalty on its size.

    scikit-learn cannot start from given log-odds. The change is sought in the span of the rows.
    """
    left, sizes, axes = linalg.svd(design.astype(float), full_matrices=False)
    inputs, targets = left * sizes, np.eye(log_odds.shape[1] + 1)[labels]
    # People review what is captioned, but most speech is plain, so plain rows get at least half the weight.
    plain = labels == 0
    row_weights = np.where(plain, max(np.count_nonzero(labels) / (plain.sum() or 1), 1), 1)[:, None]

    def loss(flat: FloatArray) -> tuple[float, FloatArray]:
        shift = flat.reshape(len(sizes), -1)
        logs = special.log_softmax(np.pad(log_odds + inputs @ shift, ((0, 0), (1, 0))), axis=1)
        slope = inputs.T @ (row_weights * (np.exp(logs) - targets))[:, 1:] + PENALTY * shift
        return PENALTY / 2 * (flat @ flat) - (row_weights * targets * logs).sum(), slope.ravel()

    best = optimize.minimize(loss, np.zeros(len(sizes) * log_odds.shape[1]), jac=True, method="L-BFGS-B")
    return (axes.T @ best.x.reshape(len(sizes), -1)).astype(np.float32)


def count_emotions(named: Labels, labels: Labels) -> EmotionCounts:
    mistakes = named[named != labels]
    return EmotionCounts(len(labels) - len(mistakes), int((mistakes == 0).sum()), int((mistakes != 0).sum()))


def _verdict(before: Labels, after: Labels, labels: Labels) -> tuple[bool, str]:
    mended, spoilt, chance = _sign_test(before, after, labels)
    points = 100 * (mended - spoilt) / len(labels)
    counts = f"{points:+.0f} points ({mended} mended, {spoilt} spoilt, p = {chance:.2g})"
    if chance > SIGNIFICANCE:
        return False, f"No clear gain: {counts}. Nothing was written."
    # Labels that have nothing to do with the sound still teach heads to give the commonest one.
    if _sign_test(np.full_like(labels, np.bincount(labels).argmax()), after, labels)[2] > SIGNIFICANCE:
        return False, f"{counts}, but no clear gain over one label for all. Nothing was written."
    wrong_before, wrong_after = (
        count_emotions(each, labels).wrong / max(int(np.count_nonzero(each)), 1) for each in (before, after)
    )
    if wrong_after > max(wrong_before, WRONG_SHARE_ALLOWED):
        return False, f"{counts}, but more of the emotions named are wrong. Nothing was written."
    return True, f"Gain: {counts}."


def _sign_test(old: Labels, new: Labels, labels: Labels) -> tuple[int, int, float]:
    """How many sentences were mended and spoilt, and the chance of so good a balance by luck."""
    mended, spoilt = (int(((a != labels) & (b == labels)).sum()) for a, b in ((old, new), (new, old)))
    return mended, spoilt, stats.binom.sf(mended - 1, mended + spoilt, 0.5)
