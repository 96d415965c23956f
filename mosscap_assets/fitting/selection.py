"""Choosing the heads that hold up on unseen speakers, and the figures that show it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.person import P_FEMALE, P_MALE
from mosscap_assets.fitting.feature_table import Table
from mosscap_assets.fitting.label_heads import emotion_heads, gender_head, whisper_head
from mosscap_assets.fitting.labels import emotion_present
from mosscap_assets.fitting.regression import BARS, Regression, side_by_side
from mosscap_assets.fitting.score_heads import score_heads
from mosscap_resources.scorers.catalog import COLUMN, DIMENSIONS, SCORES
from mosscap_resources.scorers.probe.heads import (
    EMOTION_SPREAD,
    WHISPER,
    Description,
    Floats,
    Head,
    Heads,
    read_out,
)

LIKELY_EMOTION = 1.5 * EMOTION_SPREAD
GENDER_STATED = "Gender stated"
GENDER_RIGHT = "Gender right where stated"
PLAIN_WITH_EMOTION = "Unlabelled sentences with a likely emotion"
LOUD_AS_ANGER = "Sentences of loud clips without anger, read as angry"
VOICED_AS_WHISPER = "Voiced sentences read as a whisper"


@dataclass(frozen=True)
class Fit:
    heads: Heads
    unseen_scores: Floats
    """Each row's 99 scores, from weights fitted without its speaker."""


def fit_heads(table: Table, note: str = "") -> Fit:
    regression = Regression(table)
    whisper = [candidate for candidate in whisper_head(regression) if candidate.holds_up]
    scores = list(score_heads(regression, whisper))
    mood = [candidate.fit for candidate in scores if candidate.head.name in ("VALN", "AROU")]
    tried = [*scores, *emotion_heads(regression, mood), *gender_head(regression), *whisper]
    # An emotion that LAION scored and listeners voted on gets the listeners' head, if that holds up.
    chosen = {c.head.name: c for c in sorted(tried, key=lambda c: c.holds_up)}
    kept = [candidate for candidate in chosen.values() if candidate.holds_up]

    heads = [candidate.head for candidate in kept]
    together = side_by_side([regression.features([]), *(candidate.fit for candidate in kept)])
    unseen_scores, p_male = read_out(heads, together.unseen)
    description = Description(
        heads=heads,
        left_out=[candidate.head for candidate in chosen.values() if not candidate.holds_up],
        fitted_on=Counter(example.collection for example in table.examples),
        checks=_error_counts(table, heads, unseen_scores, p_male),
        note=note,
    )
    weights = together.weights.astype(np.float32)
    return Fit(Heads(description, regression.centre, regression.scale, weights), unseen_scores)


def _error_counts(
    table: Table, heads: list[Head], scores: Floats, p_male: Floats
) -> dict[str, tuple[int, int]]:
    """What r and AUC do not show: how often the heads speak up, and wrongly, as (cases, out of)."""
    sentences = table.recorded_sentences
    checks: dict[str, NDArray[np.bool_]] = {}

    is_male = table.per_row(lambda example: example.is_male)
    labelled = sentences & np.isfinite(is_male) & np.isfinite(p_male)
    stated = (p_male <= P_FEMALE) | (p_male >= P_MALE)
    checks[GENDER_STATED] = stated[labelled]
    checks[GENDER_RIGHT] = ((p_male > 0.5) == is_male)[labelled & stated]

    likely = {h.name: scores[:, COLUMN[h.name]] > LIKELY_EMOTION for h in heads if h.kind == "emotion"}
    if likely:
        plain = table.per_row(lambda example: example.is_unlabelled, bool)
        checks[PLAIN_WITH_EMOTION] = np.any(list(likely.values()), axis=0)[sentences & plain]
    if "Anger" in likely:
        loud = table.per_row(
            lambda e: e.scores.get("AROU", 0) >= 4 and emotion_present(e, "Anger") == 0, bool
        )
        checks[LOUD_AS_ANGER] = likely["Anger"][sentences & loud]
    for name, fired in likely.items():
        meant = table.per_row(lambda example: example.emotion, object) == name
        checks[f"Acted {name} found"] = fired[sentences & meant]
    if any(head.name == WHISPER for head in heads) and np.isfinite(scores[:, COLUMN["S_WHIS"]]).all():
        checks[VOICED_AS_WHISPER] = scores[sentences, COLUMN["S_WHIS"]] >= 5
    return {name: (int(cases.sum()), len(cases)) for name, cases in checks.items() if len(cases)}


def figure_lines(description: Description) -> Iterator[str]:
    """As `mosscap fit` prints them."""
    yield f"On unseen speakers (a head holds up at r >= {BARS['r']} or AUC >= {BARS['AUC']}):"
    for head in sorted(
        description.heads + description.left_out, key=lambda head: COLUMN.get(head.name, len(SCORES))
    ):
        verdict = "holds up" if head in description.heads else "left out"
        differs = head.sentence_figure not in (None, head.figure)
        pieces = f"  (r {head.sentence_figure:.2f} on sentence-length pieces)" if differs else ""
        yield f"  {head.name:<28}{head.metric:>4} {head.figure:6.3f}  {verdict}{pieces}"
    for check, (cases, total) in description.checks.items():
        yield f"{check}: {cases / total:.1%} ({cases:,} of {total:,})"
    kept = [head for head in description.heads if head.name in COLUMN]
    dimensions = [head.figure for head in kept if head.name in DIMENSIONS]
    summary = (
        f", among them {len(dimensions)} dimensions at median r {median(dimensions):.2f}"
        if dimensions
        else ""
    )
    yield f"{len(kept)} of the {len(SCORES)} scores hold up{summary}. The rest will be null."
