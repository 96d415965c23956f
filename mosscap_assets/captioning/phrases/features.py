"""What the scores say about each kept sentence, beside its baseline and beside its neighbours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mosscap_assets.captioning.baselines.baseline import Baseline, score_matrix
from mosscap_assets.captioning.gate import GENUINENESS
from mosscap_assets.captioning.lexicon import concept_of, slot_for
from mosscap_assets.captioning.lexicon.concepts import (
    CONCEPTS,
    DIMENSION,
    EFFORTS,
    FALSE_IN_HIGH_VOICES,
    HIGH_NEEDS,
    INDEX,
    LOW_NEEDS,
    VETOES,
    Mask,
    overruled_by,
)
from mosscap_assets.captioning.lexicon.intensity import rounded
from mosscap_assets.captioning.sentence_table import Origin
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.captioning.speakers.deviations import (
    PITCH,
    VERY_UNUSUAL,
    Deviations,
    measure_deviations,
)
from mosscap_assets.captioning.speakers.profile import MIN_SENTENCES, SpeakerProfiles, speakers_of
from mosscap_resources.records import Floats
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS

STEADY_SCATTER = 0.65
"""A trait holds steady while its z stays this close to its median, on average."""
WHISPER_POSSIBLE, WHISPER_CLEAR = 4.5, 5.0
UNVOICED_HARM, VOICED_HARM = 1.5, 3.0
SHOUTED_BY = [DIMENSION[code] for code in ("AROU", "ATCK", "TENS")]
SHOUTED, SHOUTED_IF_UNMEASURED, SHOUTED_Z = 3.7, 4.6, 1.3
"""The mean of those scores from which most actors are 15 dB louder than in their neutral takes."""
CLEAR_Z = 1.5
"""The cut for checks that must not follow captions.min_z down to zero."""


class Groups:
    """Statistics over groups of rows, such as a clip's sentences, without a Python loop over the groups."""

    def __init__(self, labels: NDArray[np.integer]) -> None:
        _, self.first, self.of_row, self.sizes = np.unique(
            labels, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.argsort(self.of_row, kind="stable")
        starts = np.cumsum(self.sizes) - self.sizes
        # Groups of one size stack into a regular array.
        self._stacks = []
        for size in np.unique(self.sizes):
            groups = np.flatnonzero(self.sizes == size)
            self._stacks.append((groups, order[starts[groups, None] + np.arange(size)]))

    def reduce(self, values: NDArray[np.generic], statistic: Callable[[Floats], Floats]) -> Floats:
        """`statistic` maps [groups, rows, columns] to [groups, columns]."""
        result = np.empty((len(self.sizes), values.shape[1]), dtype=np.float32)
        for groups, rows in self._stacks:
            result[groups] = statistic(values[rows].astype(np.float32, copy=False))
        return result

    def median(self, values: Floats) -> Floats:
        """Of the values that are not NaN."""
        return self.reduce(values, _median)

    def mean(self, values: NDArray[np.generic]) -> Floats:
        return self.reduce(values, lambda stack: stack.mean(axis=1))

    def scatter(self, values: Floats, medians: Floats) -> Floats:
        """The mean distance from the group's median, which one odd row sways less than it does a variance."""
        return self.mean(np.abs(values - medians[self.of_row]))


def _median(stack: Floats) -> Floats:
    if stack.shape[1] == 1:
        return stack[:, 0]
    ordered = np.sort(stack, axis=1)
    known = np.count_nonzero(~np.isnan(stack), axis=1, keepdims=True)
    lower = np.take_along_axis(ordered, np.maximum(known - 1, 0) // 2, axis=1)
    return ((lower + np.take_along_axis(ordered, known // 2, axis=1)) / 2)[:, 0]


@dataclass(frozen=True)
class GateMatrices:
    """The gate's rows as matrices, a row per sentence and a column per emotion. Zero where not salient."""

    z: Floats
    level: NDArray[np.int8]
    salient: Mask
    # The rest have one value per sentence.
    genuine: Mask
    performed: Mask
    genuineness_level: NDArray[np.int8]
    """Under the dimension gate; negative for the low end."""


@dataclass(frozen=True)
class CaptionFeatures:
    """Trait matrices have a column per end of a dimension, holding z towards that end; 0 for a null score.

    A sentence's context is its clip, or its speaker's sentences in the recording when it is a clip by itself.
    """

    clips: Groups
    alone: Mask
    """The sentence is a clip by itself."""
    values: Floats
    traits: Floats
    clip_values: Floats
    clip_traits: Floats
    has_context: Mask
    context_traits: Floats
    low_variance: Mask
    efforts: Mask
    """A column for each of EFFORTS."""
    context_efforts: Mask
    """Holds in all of the context's sentences."""
    gated: GateMatrices
    speakers: SpeakerProfiles
    speaker_traits: Floats
    """Of the medians of all the speaker's sentences."""
    speaker_whispers: Mask
    beyond_speaker: Floats
    """How far each trait lies beyond the speaker's median; infinite with few sentences."""
    deviations: Deviations
    measures: Floats
    """A column per end of a measure, holding the deviation towards it; 0 where there is none."""
    contradicted: Mask
    """Per concept: something surer says otherwise."""
    labels: list[list[str]]
    """The slots that the user gave, or that were learnt from those."""
    overruled: Mask
    """Per concept: a label contradicts it or already covers it."""
    usual_emotions: Mask
    """Passed the gate in half of the context's sentences, and in more than one unless there is no other."""


def extract_features(
    kept: pl.DataFrame, clip_of_row: NDArray[np.integer], gated: pl.DataFrame, baseline: Baseline
) -> CaptionFeatures:
    clips = Groups(clip_of_row)
    voices = Groups(kept.select(pl.struct("recording_id", "speaker").rank("dense")).to_series().to_numpy())
    alone = (clips.sizes == 1)[clips.of_row]

    def in_context(of_clips: np.ndarray, of_voices: np.ndarray) -> np.ndarray:
        return np.where(alone[:, None], of_voices[voices.of_row], of_clips[clips.of_row])

    values = score_matrix(kept, DIMENSIONS)
    z = _z(values, baseline)
    clip_values = clips.median(values)
    clip_z = _z(clip_values, baseline)
    voice_z = _z(voices.median(values), baseline)
    steady = in_context(clips.scatter(z, clip_z), voices.scatter(z, voice_z)) <= STEADY_SCATTER
    speakers = speakers_of(kept)
    deviations = measure_deviations(kept, speakers)
    whispered = _whispered(values, z)
    efforts = np.column_stack([whispered, _shouted(values, z, deviations) & ~whispered])
    labelled = kept.filter(pl.col("labels").is_not_null())["sentence_id"].implode()
    emotions = _gated(kept, gated.filter(~pl.col("sentence_id").is_in(labelled)))
    labels, overruled = _labels(kept, gated)
    flags = np.column_stack([efforts, emotions.level > 0])
    shares = in_context(clips.mean(flags), voices.mean(flags))
    context_size = in_context(clips.sizes[:, None], voices.sizes[:, None])
    speaker_z = _z(speakers.scores, baseline)
    measures = both_ends(np.nan_to_num(deviations.of_sentence))
    emotion_z = baseline.z_scores(score_matrix(kept, EMOTIONS), EMOTIONS).astype(np.float32)
    known_z = np.where(np.isnan(values), values, z)
    known_voice = (speakers.sentences >= MIN_SENTENCES)[:, None]
    contradicted = vetoed(np.column_stack([both_ends(known_z), measures, efforts, emotion_z]))
    squeaky = deviations.by_own_median[:, PITCH] & (deviations.of_speaker[:, PITCH] >= VERY_UNUSUAL)
    contradicted[np.ix_(squeaky, FALSE_IN_HIGH_VOICES)] = True
    return CaptionFeatures(
        clips=clips,
        alone=alone,
        values=values,
        traits=both_ends(z),
        clip_values=clip_values,
        clip_traits=both_ends(clip_z),
        has_context=context_size[:, 0] > 1,
        context_traits=both_ends(in_context(clip_z, voice_z)),
        low_variance=np.hstack([steady, steady]),
        efforts=efforts,
        context_efforts=shares[:, : len(EFFORTS)] == 1,
        gated=emotions,
        speakers=speakers,
        speaker_traits=both_ends(speaker_z),
        speaker_whispers=_whispered(speakers.scores, speaker_z),
        beyond_speaker=np.where(known_voice, both_ends(z - speaker_z), np.float32("inf")),
        deviations=deviations,
        measures=measures,
        contradicted=contradicted | overruled,
        labels=labels,
        overruled=overruled,
        usual_emotions=persistent(shares[:, len(EFFORTS) :], context_size),
    )


def vetoed(strength: Floats) -> Mask:
    """Which concepts are contradicted, given each one's z or deviation. An unknown one vetoes nothing."""
    contradicted = np.zeros((len(strength), len(CONCEPTS)), dtype=bool)
    for concept, least, vetoes in VETOES:
        contradicted[np.ix_(strength[:, INDEX[concept]] >= least, vetoes)] = True
    return contradicted


def persistent(share: Floats, size: NDArray[np.number]) -> Mask:
    return (share > 0.5) | ((share == 0.5) & (size > 2))


def instruction_cut(settings: CaptionSettings) -> float:
    """A median over sentences is surer than one sentence, so less is needed of it."""
    return max(1.0, settings.min_z * 2 / 3)


def off_scale(values: Floats) -> Mask:
    """Per end of a dimension: the value is not on that side of the scale, whatever its z."""
    high = np.array([HIGH_NEEDS.get(code, -np.inf) for code in DIMENSIONS], dtype=np.float32)
    low = np.array([LOW_NEEDS.get(code, np.inf) for code in DIMENSIONS], dtype=np.float32)
    return np.hstack([values < high, values > low])


def _z(values: Floats, baseline: Baseline) -> Floats:
    z = rounded(baseline.z_scores(values, DIMENSIONS)).astype(np.float32)
    z[np.isnan(z)] = 0
    return z


def both_ends(z: Floats) -> Floats:
    return np.hstack([z, -z])


def _whispered(values: Floats, z: Floats) -> Mask:
    """S_WHIS also rises for soft voiced speech, so its spread is too wide for z to find a whisper."""
    whisper, harmonicity = values[:, DIMENSION["S_WHIS"]], values[:, DIMENSION["HARM"]]
    confirmed = (
        (whisper >= WHISPER_CLEAR) | (z[:, DIMENSION["S_WHIS"]] > CLEAR_Z) | (harmonicity <= UNVOICED_HARM)
    )
    return (whisper >= WHISPER_POSSIBLE) & confirmed & ~(harmonicity >= VOICED_HARM)


def _shouted(values: Floats, z: Floats, deviations: Deviations) -> Mask:
    """A forceful voice is only a shout if its pitch is raised too."""
    effort = values[:, SHOUTED_BY].mean(axis=1)
    raised = np.fmax(deviations.of_sentence[:, PITCH], deviations.from_ordinary[:, PITCH] / VERY_UNUSUAL) >= 1
    enough = np.where(
        deviations.known[:, PITCH], raised & (effort >= SHOUTED), effort >= SHOUTED_IF_UNMEASURED
    )
    return enough & (z[:, SHOUTED_BY].mean(axis=1) >= SHOUTED_Z)


def _labels(kept: pl.DataFrame, gated: pl.DataFrame) -> tuple[list[list[str]], Mask]:
    """A learnt emotion that the scorer also heard keeps the strength that the gate gave it."""
    labels, overruled = [list[str]()] * kept.height, np.zeros((kept.height, len(CONCEPTS)), bool)
    rows = kept.select("sentence_id", "labels", "origin").with_row_index().drop_nulls("labels")
    passed = gated.join(rows.filter(origin=Origin.LEARNT), "sentence_id", "semi").filter(pl.col("level") > 0)
    heard = {
        (name, slot_for(emotion)): slot_for(emotion, level)
        for name, emotion, level in passed.select("sentence_id", "emotion", "level").iter_rows()
    }
    for row, name, slots, _ in rows.iter_rows():
        labels[row] = [heard.get((name, slot), slot) for slot in slots]
        overruled[row] = overruled_by(*map(concept_of, slots))
    return labels, overruled


def _gated(kept: pl.DataFrame, gated: pl.DataFrame) -> GateMatrices:
    ids = ["recording_id", "sentence_id"]
    rows = gated.join(kept.select(ids).with_row_index("row"), on=ids)
    own_trait = rows.filter(pl.col("emotion") == GENUINENESS)
    rows = rows.filter(pl.col("emotion") != GENUINENESS)
    cells = rows["row"].to_numpy(), rows["emotion"].cast(pl.Enum(EMOTIONS)).to_physical().to_numpy()
    shape = (kept.height, len(EMOTIONS))
    z, level, salient = np.zeros(shape, np.float32), np.zeros(shape, np.int8), np.zeros(shape, bool)
    z[cells], level[cells], salient[cells] = rows["z"].to_numpy(), rows["level"].to_numpy(), True
    genuine, performed = np.zeros((2, kept.height), bool)
    genuine[rows.filter(note="genuine")["row"].to_numpy()] = True
    performed[rows.filter(note="performed")["row"].to_numpy()] = True
    genuineness = np.zeros(kept.height, np.int8)
    genuineness[own_trait["row"].to_numpy()] = (own_trait["level"] * own_trait["z"].sign()).to_numpy()
    return GateMatrices(z, level, salient, genuine, performed, genuineness)
