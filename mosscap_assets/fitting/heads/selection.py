"""Choosing the heads that hold up on unseen speakers, and the figures that show it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np

from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.fitting.heads.candidates import (
    age_head,
    child_head,
    gender_head,
    score_heads,
    whisper_head,
)
from mosscap_assets.fitting.heads.checks import error_cases
from mosscap_assets.fitting.heads.emotions import carry_over, emotion_heads, plain_log_odds
from mosscap_assets.fitting.heads.regression import BARS, Regression, side_by_side
from mosscap_resources.scorers.catalog import COLUMN, DIMENSIONS, SCORES
from mosscap_resources.scorers.probe.heads import FloatArray, Heads, HeadsMetadata, read_out


@dataclass(frozen=True)
class FittedHeads:
    heads: Heads
    out_of_fold_scores: FloatArray
    """Each row's 99 scores, from weights fitted without its speaker."""


def fit_heads(table: FeatureTable, note: str = "") -> FittedHeads:
    regression = Regression(table)
    whisper = [candidate for candidate in whisper_head(regression) if candidate.holds_up]
    scores = list(score_heads(regression, whisper))
    voice = [*gender_head(regression), *child_head(regression), *age_head(regression), *whisper]
    tried = [*scores, *emotion_heads(regression, [c for c in scores if c.holds_up]), *voice]
    # An emotion that LAION scored and listeners voted on gets the listeners' head, if that holds up.
    chosen = {c.head.name: c for c in sorted(tried, key=lambda c: c.holds_up)}
    kept = [candidate for candidate in chosen.values() if candidate.holds_up]

    heads = [candidate.head for candidate in kept]
    together = side_by_side([regression.features([]), *(candidate.fit for candidate in kept)])
    out_of_fold_scores, out_of_fold_voice = read_out(heads, together.out_of_fold)
    checks = [
        *error_cases(table, heads, out_of_fold_scores, out_of_fold_voice),
        *carry_over(regression, kept),
    ]
    description = HeadsMetadata(
        heads=heads,
        left_out=[candidate.head for candidate in chosen.values() if not candidate.holds_up],
        fitted_on=Counter(example.collection for example in table.examples),
        checks={name: (int(cases.sum()), len(cases)) for name, cases in checks if len(cases)},
        plain_log_odds=plain_log_odds(table, kept) if kept else {},
        note=note,
    )
    weights = together.weights.astype(np.float32)
    return FittedHeads(Heads(description, regression.centre, regression.scale, weights), out_of_fold_scores)


def figure_lines(description: HeadsMetadata) -> Iterator[str]:
    """The lines that `mosscap fit` prints."""
    yield f"On unseen speakers (a head passes at r >= {BARS['r']} or AUC >= {BARS['AUC']}):"
    tried = [head for head in description.heads + description.left_out if head.kind != "other_emotion"]
    for head in sorted(tried, key=lambda head: COLUMN.get(head.name, len(SCORES))):
        verdict = "passed" if head in description.heads else "left out"
        differs = head.sentence_figure not in (None, head.figure)
        pieces = f"  (r {head.sentence_figure:.2f} on sentence-length pieces)" if differs else ""
        yield f"  {head.name:<28}{head.metric:>4} {head.figure:6.3f}  {verdict}{pieces}"
    for check, (cases, total) in description.checks.items():
        yield f"{check}: {cases / total:.1%} ({cases:,} of {total:,})"
    kept = [head for head in description.heads if head.name in COLUMN]
    dimensions = [head.figure for head in kept if head.name in DIMENSIONS]
    summary = f"{len(kept)} of the {len(SCORES)} scores pass validation"
    if dimensions:
        summary += f", among them {len(dimensions)} dimensions at median r {median(dimensions):.2f}"
    yield f"{summary}. The rest will be null."
