"""Fits the emotion classes, and measures how they carry over to a set that they were not fitted on."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle

import numpy as np
import polars as pl

from mosscap_assets.captioning.sentence_table import SPEAKER_PREFIX
from mosscap_assets.captioning.speakers.emotions import adapt_to_speakers, plainest_columns
from mosscap_assets.fitting.dataset.examples import UNKNOWN_EMOTION
from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.fitting.dataset.segments import SegmentKind
from mosscap_assets.fitting.heads.labels import (
    emotion_class,
    emotion_present,
    fittable_emotions,
    group_sizes,
    other_emotions,
)
from mosscap_assets.fitting.heads.regression import Candidate, Regression, auc, read_out_of_fold, reported
from mosscap_assets.fitting.heads.solvers import Mask
from mosscap_resources.scorers.catalog import COLUMN, SCORES
from mosscap_resources.scorers.emotion_classes import CLASSES, LOG_ODDS, NAMED_SCORE
from mosscap_resources.scorers.probe.heads import Head

PENALTY = 0.5
_SMALL_SET = 150
_SEGMENTS_OF_A_TAKE = 2
_MOST_REPEATS = 4


def emotion_heads(regression: Regression, scores: Sequence[Candidate]) -> Iterator[Candidate]:
    """An emotion that does not hold up stays as a class that is never named, beside the other labels."""
    table = regression.table
    if not (names := fittable_emotions(table.examples)):
        return
    candidates = _classes(regression, names, other_emotions(table.examples))
    values = reported([*candidates, *scores])
    acted = table.as_recorded & table.where(lambda example: not example.is_ordinary)
    rated = [
        candidate.rated(
            figure=auc(values[:, COLUMN[name]], table.per_row(partial(emotion_present, name=name)), acted)
        )
        for name, candidate in zip(names, candidates, strict=False)
    ]
    yield from rated
    if any(candidate.holds_up for candidate in rated):
        unnamed = [candidate for candidate in rated if not candidate.holds_up] + candidates[len(names) :]
        yield from (Candidate(_other(candidate.head.name), candidate.fit) for candidate in unnamed)


def _other(name: str) -> Head:
    return Head(name=f"not {name}" if name in COLUMN else name, kind="other_emotion", metric="AUC", figure=1)


def _classes(
    regression: Regression, names: Sequence[str], others: Sequence[str], held_out: Mask | None = None
) -> list[Candidate]:
    table = regression.table
    used = np.ones(len(table.owner), bool) if held_out is None else ~held_out
    classes = table.per_row(lambda example: emotion_class(example, [*names, *others]))
    plain = table.where(lambda example: example.is_unlabelled or example.is_acted_neutral)
    sizes, ordinary = group_sizes(table.collections), table.where(lambda example: example.is_ordinary)
    # A large set would drown the small ones, and a long take the short ones.
    of_ordinary = np.minimum(_SMALL_SET / sizes, 1) * table.having(SegmentKind.SENTENCE)
    of_take = np.minimum(_SEGMENTS_OF_A_TAKE / np.bincount(table.owner), 1)[table.owner]
    of_acted = np.minimum(sizes[~ordinary].max() / sizes, _MOST_REPEATS) * of_take
    row_weights = np.sqrt(np.where(used, np.where(ordinary, of_ordinary, of_acted), 0))
    # Actors come with a studio and a script. Left free, the model would take those for a sign of emotion,
    # and name little anywhere else.
    studios = regression.between_sets(plain & used)
    fit = regression.classes(classes, row_weights, PENALTY, studios, by_speaker=held_out is None)
    heads = [Head(name=name, kind="emotion_class", metric="AUC", figure=0) for name in names]
    return [Candidate(head, fit.head(column)) for column, head in enumerate([*heads, *map(_other, others)])]


def plain_log_odds(table: FeatureTable, candidates: Sequence[Candidate]) -> dict[str, float]:
    """The mean log-odds of the actors' plainest takes."""
    acted = _sentences(table, candidates).filter(table.where(lambda e: not e.is_ordinary)[_takes(table)])
    means = acted.group_by("speaker").agg(plainest_columns()).sort("speaker").select(pl.col(LOG_ODDS).mean())
    return {name: round(mean, 3) for name, mean in means.row(0, named=True).items() if mean is not None}


def carry_over(regression: Regression, kept: Sequence[Candidate]) -> Iterator[tuple[str, Mask]]:
    """Leaves out each acted set that has neutral takes in turn, with a share of the ordinary sets."""
    table, sets = regression.table, regression.table.collections
    names = [c.head.name for c in kept if c.head.kind == "emotion_class"]
    acted = sorted(set(sets[table.where(lambda example: example.is_acted_neutral)]))
    if not names or len(acted) < 2:
        return
    scores, takes = [c for c in kept if c.head.kind == "score"], _takes(table)
    ordinary = sorted(set(sets[table.where(lambda example: example.is_unlabelled)]) - set(acted))
    fold_of = dict(zip(acted + ordinary, cycle(acted)))
    named = np.full(takes.sum(), "", object)
    for name in acted:
        held_out = np.array([fold_of.get(each) == name for each in sets])
        candidates = [*_classes(regression, names, other_emotions(table.examples), held_out), *scores]
        sentences = _sentences(table, candidates)
        plainest = sentences.group_by("speaker").agg(plainest_columns())
        plainest = plainest.rename(lambda each: each if each == "speaker" else SPEAKER_PREFIX + each)
        profiled = sentences.join(plainest, "speaker", "left", maintain_order="left")
        values = adapt_to_speakers(profiled, plain_log_odds(table, candidates)).select(CLASSES).to_numpy()
        is_named = np.nan_to_num(values) > NAMED_SCORE
        named[held_out[takes]] = np.where(is_named.any(1), np.take(CLASSES, is_named.argmax(1)), "")[
            held_out[takes]
        ]
    meant = table.per_row(lambda example: example.emotion or "", object)[takes]
    for name in acted:
        own = (sets[takes] == name) & (meant != "") & (meant != UNKNOWN_EMOTION)
        yield f"With {name} left out: its emotional takes named", (named != "")[own & np.isin(meant, names)]
        yield f"With {name} left out: its emotion words that are right", (named == meant)[own & (named != "")]
        yield (
            f"With {name} left out: its neutral takes given an emotion",
            (named != "")[own & (meant == "neutral")],
        )
    yield (
        "With its set left out: ordinary speech given an emotion",
        (named != "")[np.isin(sets[takes], ordinary)],
    )


def _takes(table: FeatureTable) -> Mask:
    """The rows as the pipeline would score them: an acted take whole, and other speech by the sentence."""
    acted = table.where(lambda example: not example.is_ordinary)
    return np.where(acted, table.having(SegmentKind.WHOLE) & table.as_recorded, table.recorded_sentences)


def _sentences(table: FeatureTable, candidates: Sequence[Candidate]) -> pl.DataFrame:
    values, extras = read_out_of_fold(candidates)
    columns = {"speaker": table.speakers.astype(str), **dict(zip(SCORES, values.T, strict=True)), **extras}
    return pl.DataFrame(columns, nan_to_null=True).filter(_takes(table))
