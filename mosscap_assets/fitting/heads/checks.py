"""What r and AUC do not show: how often the heads speak up, and wrongly, on unseen speakers."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from mosscap_assets.captioning.gate import GateSettings
from mosscap_assets.captioning.lexicon.intensity import VERY, intensity_level
from mosscap_assets.captioning.speakers.person import P_FEMALE, P_MALE, TRUE_YEARS, UNSURE, estimate_ages
from mosscap_assets.fitting.dataset.examples import UNKNOWN_EMOTION
from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_assets.fitting.heads.labels import emotion_present
from mosscap_resources.scorers.catalog import COLUMN
from mosscap_resources.scorers.emotion_classes import EMOTION_SPREAD
from mosscap_resources.scorers.probe import heads as probe
from mosscap_resources.scorers.probe.heads import GENDER, WHISPER, FloatArray, Head
from mosscap_resources.text.ages import ADULT_YEARS, CHILD, OLDEST_CHILD

GENDER_STATED = "Adults' gender stated"
GENDER_RIGHT = "Adults' gender right where stated"
PLAIN_WITH_EMOTION = "Unlabelled sentences with a likely emotion"
STRONG_RIGHT = "Strong emotions of acted takes that are right"

Cases = Iterator[tuple[str, NDArray[np.bool_]]]


def error_cases(
    table: FeatureTable, heads: list[Head], scores: FloatArray, voice: dict[str, FloatArray]
) -> Cases:
    """Each check's cases, over the sentences that were not augmented."""
    yield from (*_gender(table, voice[GENDER]), *_age(table, voice), *_emotions(table, heads, scores))
    unscored = table.where(lambda example: not example.scores)
    softness = scores[table.recorded_sentences & unscored, COLUMN["S_WHIS"]]
    if any(head.name == WHISPER for head in heads) and np.isfinite(softness).all():
        yield "Voiced sentences read as a whisper", softness >= 5


def _gender(table: FeatureTable, p_male: FloatArray) -> Cases:
    is_male, years = table.per_row(lambda example: [example.is_male, example.age]).T
    labelled = table.recorded_sentences & np.isfinite(is_male) & np.isfinite(p_male)
    stated, right = (p_male <= P_FEMALE) | (p_male >= P_MALE), (p_male > 0.5) == is_male
    adults = labelled & ~(years < ADULT_YEARS)
    yield GENDER_STATED, stated[adults]
    yield GENDER_RIGHT, right[adults & stated]
    yield "Children's gender right where it seems clear", right[labelled & stated & (years <= OLDEST_CHILD)]


def _age(table: FeatureTable, voice: dict[str, FloatArray]) -> Cases:
    p_child, years = voice[probe.CHILD], table.per_row(lambda example: example.age)
    bands = np.array(
        estimate_ages(p_child, voice[probe.AGE], np.full(len(years), np.nan), np.ones(len(years))), object
    )
    heard = table.recorded_sentences & np.isfinite(p_child)
    children, adults = heard & (years <= 10), heard & (years >= ADULT_YEARS)
    acted = table.where(lambda example: not (example.is_ordinary or example.is_acted_neutral))
    yield "Children up to ten called a child", bands[children] == CHILD
    yield "Children up to ten taken for adults", ~np.isin(bands[children], [CHILD, UNSURE])
    yield "Adults called a child", bands[adults] == CHILD
    yield "Adults acting an emotion called a child", bands[adults & acted] == CHILD
    yield "Adults who may be a child", bands[adults] == UNSURE
    yield "Adults given an age band", np.isin(bands[adults], list(TRUE_YEARS))
    yield from _bands_right("Adults", bands[adults], years[adults])

    speakers = table.speakers
    rows = [np.flatnonzero(adults & (speakers == speaker)) for speaker in np.unique(speakers[adults])]
    medians = [[np.median(each[own]) for own in rows] for each in (p_child, voice[probe.AGE], years)]
    child, guess, truth = np.array(medians)
    pooled = estimate_ages(child, guess, np.full(len(rows), np.nan), np.array([len(own) for own in rows]))
    yield from _bands_right("Adult speakers", np.array(pooled, object), truth)


def _bands_right(who: str, bands: NDArray[np.object_], years: FloatArray) -> Cases:
    for band, (low, high) in TRUE_YEARS.items():
        yield f"{who} called {band} who are", ((low <= years) & (years <= high))[bands == band]


def _emotions(table: FeatureTable, heads: list[Head], scores: FloatArray) -> Cases:
    names = [head.name for head in heads if head.is_emotion]
    if not names:
        return
    sentences, cut = table.recorded_sentences, GateSettings().min_z
    z = scores[:, [COLUMN[name] for name in names]] / EMOTION_SPREAD
    likely = z > cut
    yield PLAIN_WITH_EMOTION, (z.max(axis=1) > cut)[sentences & table.where(lambda e: e.is_unlabelled)]
    if "Anger" in names:
        loud = table.where(lambda e: e.scores.get("AROU", 0) >= 4 and emotion_present(e, "Anger") == 0)
        angry = likely[:, names.index("Anger")]
        yield "Sentences of loud clips without anger, read as angry", angry[sentences & loud]
    meant = table.where(lambda example: [example.emotion == name for name in names])
    acted = (sentences & table.where(lambda e: e.emotion not in (None, UNKNOWN_EMOTION)))[:, None]
    for column, name in enumerate(names):
        yield f"Acted {name} found", likely[sentences & meant[:, column], column]
    yield "Likely emotions of acted takes that are right", meant[acted & likely]
    yield STRONG_RIGHT, meant[acted & (intensity_level(z, cut) >= VERY)]
