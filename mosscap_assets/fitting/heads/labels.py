"""What the examples teach: each segment's target and weight, and which heads there is enough for.

NaN or None means that a segment teaches nothing about that head.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.fitting.dataset.examples import UNKNOWN_EMOTION, VOTED_EMOTIONS, Example
from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.fitting.dataset.segments import SegmentKind
from mosscap_assets.fitting.heads.solvers import speaker_folds
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import SCORES
from mosscap_resources.scorers.probe.heads import FloatArray
from mosscap_resources.text.ages import ADULT_YEARS, OLDEST_CHILD

MIN_CLIPS = 40
MIN_SPEAKERS = 5
MIN_OTHER_CLIPS = 10
# A head can follow LAION's AGEV and still bear no relation to the speaker's true age.
NEVER_FITTED = ("AGEV",)

_ABOUT_THE_SET_UP = ("RCQL", "BKGN")
_ABOUT_CHANGE = ("ARSH", "DARC", "VALS", "VFLX")
_CLEAR_EMOTION = 1.4
_GROWN_AGEV = 2.0
# LAION has 40 emotions where listeners had five: what each of the five stands for, and what it may hide.
_SAME = {
    "Anger": {"Anger", "Impatience and Irritability"},
    "Disgust": {"Disgust"},
    "Fear": {"Fear"},
    "Elation": {"Elation", "Amusement", "Pleasure/Ecstasy"},
    "Sadness": {"Sadness"},
}
_NEAR = {
    "Anger": {"Contempt", "Bitterness", "Malevolence/Malice", "Disgust"},
    "Disgust": {"Contempt", "Sourness", "Bitterness"},
    "Fear": {"Distress", "Helplessness"},
    "Elation": {"Triumph", "Hope/Optimism", "Contentment", "Affection"},
    "Sadness": {"Distress", "Helplessness", "Pain", "Disappointment", "Longing", "Shame"},
}


def score_targets(table: FeatureTable, names: Sequence[str], labels: FloatArray) -> FloatArray:
    """`labels` has each row's clip's scores, a column per name."""
    altered = np.outer(table.having(SegmentKind.AUGMENTED), np.isin(names, _ABOUT_THE_SET_UP))
    cut_short = np.outer(~table.having(SegmentKind.WHOLE), np.isin(names, _ABOUT_CHANGE))
    return np.where(altered | cut_short, np.nan, labels)


def score_weights(table: FeatureTable) -> FloatArray:
    """Each clip counts once, and mostly through its whole, which is what was scored."""
    whole = table.having(SegmentKind.WHOLE)
    pieces = np.bincount(table.owner, ~whole)[table.owner]
    return np.where(whole, np.where(pieces, 0.7, 1), 0.3 / np.maximum(pieces, 1))


def group_sizes(groups: NDArray[np.object_]) -> NDArray[np.intp]:
    """For each row, the number of rows in its group."""
    _, member_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return sizes[member_of]


def balanced_weights(groups: NDArray[np.object_]) -> FloatArray:
    """A group counts as the square root of its size, so that a large one does not dominate."""
    weights = group_sizes(groups) ** -0.5
    return weights / weights.mean()


def emotion_present(example: Example, name: str) -> float | None:
    """1 or 0, or None where the labels leave it open. Speech with no label at all is taken as plain."""
    if example.emotion:
        return None if example.emotion == UNKNOWN_EMOTION else float(example.emotion == name)
    if example.votes:
        return float(example.votes[name] >= 0.5)
    if name in example.scores:
        return float(example.scores[name] >= _CLEAR_EMOTION)
    if example.top_emotions is None:
        return None if example.scores else 0.0
    if any(example.top_emotions.get(same, 0) >= _CLEAR_EMOTION for same in _SAME[name]):
        return 1.0
    valence = example.scores.get("VALN", 2.5)
    fits_the_mood = valence > 4 if name == "Elation" else valence < 1
    return None if fits_the_mood or example.top_emotions.keys() & (_SAME[name] | _NEAR[name]) else 0.0


def emotion_class(example: Example, names: Sequence[str]) -> int | None:
    """Which of these emotions, from 1, or 0 for plain speech.

    A model's scores for a whole clip do not say in which sentence an emotion lies, only that there is none.
    """
    if example.is_ordinary:
        return 0 if all(emotion_present(example, name) == 0 for name in VOTED_EMOTIONS.values()) else None
    if example.is_acted_neutral:
        return 0
    votes = example.votes or {}
    heard = example.emotion or next((name for name, share in votes.items() if share >= 0.5), None)
    return names.index(heard) + 1 if heard in names else None


def is_child(example: Example) -> bool | None:
    """A teenager is neither. A voice of no stated age is an adult's, if unscored or if AGEV says so."""
    if example.age is None:
        return None if example.scores and example.scores.get("AGEV", 0) < _GROWN_AGEV else False
    return None if OLDEST_CHILD < example.age < ADULT_YEARS else example.age <= OLDEST_CHILD


def grown_age(example: Example) -> float | None:
    return example.age if example.age and example.age > OLDEST_CHILD else None


def is_male(example: Example) -> bool | None:
    """The true label, else LAION's GEND where it is clear, which adds other languages and rooms."""
    if example.is_male is not None:
        return example.is_male
    perceived = example.scores.get("GEND", 3.0)
    return None if 1.2 < perceived < 4.3 else perceived > 3


def fittable_scores(examples: Sequence[Example]) -> list[str]:
    return [
        name
        for name in SCORES
        if name not in NEVER_FITTED and _enough([example for example in examples if name in example.scores])
    ]


def fittable_emotions(examples: Sequence[Example]) -> list[str]:
    names = [
        name
        for name in VOTED_EMOTIONS.values()
        if _both_sides(examples, [None if e.is_ordinary else emotion_present(e, name) for e in examples])
    ]
    # Without plain speech to weigh them against, every sentence would be given one of the emotions.
    return names if _both_sides(examples, [emotion_class(example, names) for example in examples]) else []


def other_emotions(examples: Sequence[Example]) -> list[str]:
    """The further labels that have enough takes for a class of their own."""
    counts = Counter(example.emotion for example in examples if example.emotion)
    named = (*VOTED_EMOTIONS.values(), "neutral", UNKNOWN_EMOTION)
    return sorted(name for name, count in counts.items() if count >= MIN_OTHER_CLIPS and name not in named)


def gender_is_fittable(examples: Sequence[Example]) -> bool:
    return _both_sides(examples, [example.is_male for example in examples])


def child_is_fittable(examples: Sequence[Example]) -> bool:
    return _both_sides(examples, [is_child(example) for example in examples])


def age_is_fittable(examples: Sequence[Example]) -> bool:
    return _enough([example for example in examples if grown_age(example)])


def check_sufficient(examples: Sequence[Example]) -> None:
    """Needs no audio, so it can refuse before any work."""
    if fittable_scores(examples) or fittable_emotions(examples) or gender_is_fittable(examples):
        return
    labelled = [e for e in examples if e.scores or e.emotion or e.votes or e.is_male is not None or e.age]
    speakers = len({example.speaker for example in labelled})
    raise MosscapError(
        f"Too little to fit on: {len(labelled)} clips with targets, from {speakers} "
        f"speaker(s). Heads are tested on unseen speakers, so a score needs {MIN_CLIPS} clips from "
        f"{MIN_SPEAKERS} speakers, and an emotion or gender needs that many on each side of its label. "
        "Emotions also need that much neutral or plain speech."
    )


def _enough(examples: Sequence[Example]) -> bool:
    return len(examples) >= MIN_CLIPS and len({example.speaker for example in examples}) >= MIN_SPEAKERS


def _both_sides(examples: Sequence[Example], labels: Sequence[float | None]) -> bool:
    """Whether zero and non-zero labels each have enough examples, and outlast the removal of any one fold."""
    folds = speaker_folds([example.speaker for example in examples])
    sides = (
        [row for row, label in enumerate(labels) if label is not None and bool(label) == side]
        for side in (False, True)
    )
    return all(_enough([examples[row] for row in rows]) and len(set(folds[rows])) > 1 for rows in sides)
