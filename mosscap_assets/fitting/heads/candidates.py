"""Heads that follow LAION's scores."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.fitting.dataset.segments import Cut
from mosscap_assets.fitting.heads.labels import fittable_scores, score_targets, score_weights
from mosscap_assets.fitting.heads.regression import Candidate, Regression, correlation, reported
from mosscap_assets.fitting.heads.solvers import Linear
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.probe.heads import FloatArray, Head

PENALTIES = (0.05, 0.2, 0.8)


def score_heads(regression: Regression, whisper: list[Candidate]) -> Iterator[Candidate]:
    table = regression.table
    names = fittable_scores(table.examples)
    if not names:
        return
    labels = table.per_row(lambda example: [example.scores.get(name) for name in names])
    row_weights, whole = score_weights(table), table.having(Cut.WHOLE)
    sentences = table.recorded_sentences
    # One penalty for all heads: choosing it head by head would flatter every figure.
    targets = score_targets(table, names, labels)
    penalty, best = max(
        zip(PENALTIES, regression.ridge(targets, row_weights, PENALTIES), strict=True),
        key=lambda tried: sum(
            _correlation(*pair, whole) for pair in zip(tried[1].unseen.T, labels.T, strict=True)
        ),
    )

    # Actors' neutral takes are equally rehearsed everywhere. Left free, genuineness rates a dry studio below
    # a live room, and the gate then drops emotions for where they were recorded.
    studios = regression.between_sets(table.per_row(lambda example: example.is_acted_neutral, bool))

    for column, (name, truth) in enumerate(zip(names, labels.T, strict=True)):
        fit = Linear(best.weights[:, [column]], best.unseen[:, [column]])
        if name == "genuineness" and len(studios):
            fit = regression.blind_to(studios, targets[:, column], row_weights, penalty)
        candidate = Candidate(Head(name=name, kind="score", metric="r", figure=0), fit)
        score = reported([candidate, *whisper])[:, COLUMN[name]]
        yield candidate.rated(
            figure=_correlation(score, truth, whole),
            sentence_figure=_correlation(score, truth, sentences),
            error=np.sqrt(np.nanmean((score - truth)[whole] ** 2)),
        )


def _correlation(guess: FloatArray, truth: FloatArray, rows: NDArray[np.bool_]) -> float:
    known = rows & np.isfinite(truth)
    return correlation(guess[known], truth[known])
