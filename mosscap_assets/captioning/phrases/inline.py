"""Choosing each sentence's caption."""

from dataclasses import dataclass

import numpy as np

from mosscap_assets.captioning.lexicon import Lexicon, concepts, slot_for
from mosscap_assets.captioning.lexicon.concepts import (
    EFFORT_COLUMNS,
    EFFORTS,
    EMOTION_COLUMNS,
    INDEX,
    MEASURE_COLUMNS,
    TRAIT_COLUMNS,
    VETO_Z,
    Mask,
    Rule,
)
from mosscap_assets.captioning.lexicon.intensity import BARE, intensity_level
from mosscap_assets.captioning.markup import MAX_PHRASES
from mosscap_assets.captioning.phrases.features import CaptionFeatures, both_ends, instruction_cut, off_scale
from mosscap_assets.captioning.phrases.selection import (
    FIRST,
    GENUINE_FORM,
    NONE,
    RELATIVE_FORM,
    Picks,
    Selection,
    at,
    slot_lists,
)
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.captioning.speakers.deviations import LOUDNESS, deviation_level, short_sentence_factor
from mosscap_resources.records import Floats

STANDS_OUT_Z = 1.5
"""A trait that goes this far beyond its context's median in any sentence does not hold steady."""
IDENTITY_DEPARTURE_Z = 2.0
SHORTEST_FOR_TRAITS_S, SURE_TRAITS_S = 0.7, 3.0
"""A shorter sentence gets no trait, or needs a larger z for one. Efforts and emotions still count."""
BEYOND_SPEAKER_Z = 0.6
"""A trait that a speaker nearly always has is no direction for one sentence."""
PERSISTENT_SHARE = 2 / 3
FLAT_SEMITONES = 5.0


@dataclass(frozen=True)
class InlineChoices:
    """Each field has an entry per sentence. Lists hold slots."""

    selection: Selection
    steady: Mask
    """Per end of a dimension: holds over the sentence's context."""
    credible_emotions: Mask
    """Passed the gate, have words, and are neither contradicted nor crowded out."""
    delivery: list[list[str]]
    emotions: list[list[str]]
    notes: list[str | None]
    bursts: list[str | None]


@dataclass(frozen=True)
class SentenceFacts:
    """What is known of each sentence besides its scores."""

    overridden: Mask
    beside_override: Mask
    """Its clip has a caption as written, so the instruction says nothing of the delivery."""
    seconds: Floats
    has_persona: Mask
    bursts: list[str | None]
    """The slot of a located or tagged burst."""
    high_blend: Mask
    range: Floats
    """The measured range of pitch; NaN where there is none."""


def choose_inline(
    features: CaptionFeatures, facts: SentenceFacts, lexicon: Lexicon, settings: CaptionSettings
) -> InlineChoices:
    gated = features.gated
    traits, measures, efforts = features.traits, features.measures, features.efforts
    brevity = short_sentence_factor(facts.seconds, SURE_TRAITS_S)
    cuts = (settings.min_z * brevity).astype(np.float32)[:, None]
    # A whisper or a shout is the first thing a listener would say, and a measure is surer than a score.
    selection = Selection(
        np.column_stack([traits, measures + FIRST, efforts * 2 * FIRST, gated.z]),
        np.column_stack([traits > cuts, measures >= 1, efforts, gated.salient]),
    )
    selection.rule_out(Rule.OVERRIDDEN, facts.overridden[:, None])
    selection.rule_out(Rule.LABELLED, features.overruled)
    selection.rule_out(Rule.GATE, gated.level == 0, EMOTION_COLUMNS)
    selection.rule_out(Rule.NEVER_INLINE, concepts.RECORDING)
    selection.rule_out(Rule.TOO_BRIEF, (facts.seconds < SHORTEST_FOR_TRAITS_S)[:, None], TRAIT_COLUMNS)
    selection.rule_out(Rule.TOO_BRIEF, (facts.seconds < SURE_TRAITS_S)[:, None] & concepts.NEEDS_A_PASSAGE)
    selection.rule_out_unworded(lexicon)
    selection.rule_out(Rule.OFF_SCALE, off_scale(features.values), TRAIT_COLUMNS)
    measured = features.deviations.known.any(axis=1, keepdims=True)
    selection.rule_out(Rule.MEASURED, measured & concepts.ESTIMATED)
    selection.rule_out(Rule.CONTRADICTED, features.contradicted)
    for effort, made in zip(EFFORTS, efforts.T, strict=True):
        selection.rule_out_clashes(np.flatnonzero(made & lexicon.has(effort)), INDEX[effort])
    _settle_opposed_emotions(selection)
    credible = selection.open(concepts.EMOTION)
    anything_salient = np.asarray(selection.open(concepts.DELIVERY | concepts.EMOTION).any(axis=1))
    steady = _leave_to_instruction(selection, features, facts, settings)
    _leave_the_clips_emotion(selection, features, facts, settings)

    emotion_picks = selection.pick(concepts.EMOTION, settings.max_emotions)
    # Or the instruction would name the faintest of a sentence's emotions as the one that it is about.
    credible &= ~np.isin(selection.rules[:, EMOTION_COLUMNS], (Rule.NO_ROOM, Rule.OPPOSED, Rule.CONTRADICTED))
    bursts = _bursts(facts, emotion_picks, lexicon, settings)
    inline_burst = np.array([burst is not None for burst in bursts]) & (settings.bursts == "inline")
    named = (emotion_picks != NONE).sum(axis=1) + np.fromiter(map(len, features.labels), int)
    room = MAX_PHRASES - inline_burst - named
    delivery_picks = selection.pick(~concepts.EMOTION, np.minimum(room, settings.top_k))
    written = (delivery_picks != NONE).sum(axis=1)

    has_phrases = (written > 0) | (emotion_picks != NONE).any(axis=1)
    notes = _notes(features, facts, anything_salient, has_phrases, lexicon, settings)
    notes[facts.overridden | ((inline_burst | (written == room)) & (notes != slot_for("flat")))] = None
    strength = at(selection.strength, delivery_picks)
    levels = np.select(
        [concepts.EFFORT[delivery_picks], concepts.MEASURE[delivery_picks]],
        [
            BARE,
            deviation_level(strength - FIRST) + RELATIVE_FORM * at(_only_relative(features), delivery_picks),
        ],
        intensity_level(strength, cuts),
    )
    forms = at(gated.level, emotion_picks, EMOTION_COLUMNS.start)
    # One note a caption: only the leading emotion is called genuine.
    forms[:, :1] += GENUINE_FORM * (gated.genuine & ~inline_burst)[:, None].astype(np.int8)
    emotions = [
        own or heard for own, heard in zip(features.labels, slot_lists(emotion_picks, forms), strict=True)
    ]
    delivery = slot_lists(delivery_picks, levels)
    return InlineChoices(selection, steady, credible, delivery, emotions, notes.tolist(), bursts)


def _only_relative(features: CaptionFeatures) -> Mask:
    """Per concept: the plain word of a measure would be untrue of the sentence, or is true of its speaker."""
    deviations = features.deviations
    from_ordinary = deviations.from_ordinary.copy()
    # A level says nothing by itself. What makes a voice loud or quiet to a listener is its effort.
    from_ordinary[:, LOUDNESS] = features.traits[:, INDEX["AROU+"]]
    relative = np.zeros_like(features.contradicted)
    is_news = (both_ends(from_ordinary) >= 1) & ~(both_ends(deviations.of_speaker) >= 1)
    relative[:, MEASURE_COLUMNS] = np.tile(deviations.by_own_median, 2) & ~is_news
    return relative


def _settle_opposed_emotions(selection: Selection) -> None:
    """The strongest emotion rules out its opposites, before any can be left to the instruction."""
    strength = np.where(selection.open(concepts.EMOTION), selection.strength[:, EMOTION_COLUMNS], -np.inf)
    opposed = concepts.OPPOSED[EMOTION_COLUMNS, EMOTION_COLUMNS][strength.argmax(axis=1)] > 0
    selection.rule_out(Rule.CONTRADICTED, opposed, EMOTION_COLUMNS)


def _leave_to_instruction(
    selection: Selection, features: CaptionFeatures, facts: SentenceFacts, settings: CaptionSettings
) -> Mask:
    """Rule out what is true of the whole clip, and return which traits hold steady."""
    if not settings.split:
        return np.zeros_like(features.low_variance)
    deviation = features.traits - features.context_traits
    stays_in_clip = (deviation <= IDENTITY_DEPARTURE_Z) | features.alone[:, None]
    selection.rule_out(Rule.IDENTITY, concepts.PERSON | concepts.ABSENCES)
    selection.rule_out(Rule.STYLE, concepts.GENRES)
    is_marked = selection.open(concepts.EMOTION | concepts.EFFORT).any(axis=1, keepdims=True)
    selection.rule_out(Rule.OUTWEIGHED, is_marked & concepts.SHIFTS)
    selection.rule_out(Rule.IDENTITY, stays_in_clip & concepts.IDENTITY[TRAIT_COLUMNS], TRAIT_COLUMNS)

    narration = (settings.template == "narration") & ~facts.beside_override[:, None]
    # A persona's instruction is fixed, so what holds steady under it can only be said inline.
    can_hold = narration | (features.has_context & ~facts.has_persona & ~facts.beside_override)[:, None]
    usual = deviation <= STANDS_OUT_Z
    salient = features.context_traits > instruction_cut(settings)
    steady = can_hold & salient & (narration | features.low_variance)
    # Where the gate took the emotion away, the delivery is all that says what happened.
    usual &= ~_has_dropped(features)[:, None] | narration
    # What one sentence must say of itself does not hold throughout.
    steady &= (features.clips.mean(usual) == 1)[features.clips.of_row] | narration
    selection.rule_out(Rule.STEADY, steady & usual, TRAIT_COLUMNS)
    like_a_steady_one = steady @ concepts.SAME[TRAIT_COLUMNS, TRAIT_COLUMNS] > 0
    selection.rule_out(Rule.REPEATS_STEADY, like_a_steady_one & usual, TRAIT_COLUMNS)
    selection.rule_out(Rule.STEADY, can_hold & features.context_efforts, EFFORT_COLUMNS)
    ordinary = (features.beyond_speaker < BEYOND_SPEAKER_Z) & usual & ~facts.has_persona[:, None]
    selection.rule_out(Rule.USUAL_FOR_SPEAKER, ordinary, TRAIT_COLUMNS)
    selection.rule_out(Rule.USUAL_FOR_CLIP, narration & usual, TRAIT_COLUMNS)
    selection.rule_out(Rule.USUAL_FOR_CLIP, narration & features.usual_emotions, EMOTION_COLUMNS)
    return steady


def _leave_the_clips_emotion(
    selection: Selection, features: CaptionFeatures, facts: SentenceFacts, settings: CaptionSettings
) -> None:
    """An emotion that runs through a clip at one strength is named once, in the instruction."""
    clips, credible = features.clips, selection.open(concepts.EMOTION)
    share = clips.mean(credible)
    leading = persistence(share, clips.mean(features.gated.z * credible)).argmax(axis=1)
    levels = np.where(credible, features.gated.level, np.nan)
    swing = clips.reduce(levels, lambda stack: np.fmax.reduce(stack, axis=1) - np.fmin.reduce(stack, axis=1))
    runs_through = (share > PERSISTENT_SHARE) & (swing <= 1) & (np.arange(share.shape[1]) == leading[:, None])
    runs_through |= runs_through @ concepts.SAME[EMOTION_COLUMNS, EMOTION_COLUMNS] > 0
    left = runs_through[clips.of_row] & ~(features.alone | facts.has_persona | facts.beside_override)[:, None]
    left &= credible & settings.split
    selection.rule_out(Rule.STEADY, left, EMOTION_COLUMNS)
    selection.rule_out(Rule.CONTRADICTED, left @ concepts.OPPOSED[EMOTION_COLUMNS] > 0)


def persistence(share: Floats, mean_z: Floats) -> Floats:
    """The emotion of most sentences leads; its mean z only breaks ties."""
    return share * FIRST + mean_z


def _has_dropped(features: CaptionFeatures) -> Mask:
    return (features.gated.salient & (features.gated.level == 0)).any(axis=1)


def _bursts(
    facts: SentenceFacts, emotions: Picks, lexicon: Lexicon, settings: CaptionSettings
) -> list[str | None]:
    if settings.bursts == "off":
        return [None] * len(facts.bursts)
    bursts = list(facts.bursts)
    if settings.burst_source == "blend" and emotions.size:
        for row in np.flatnonzero(facts.high_blend & (emotions[:, 0] != NONE)):
            bursts[row] = bursts[row] or lexicon.burst_for_emotion.get(concepts.CONCEPTS[emotions[row, 0]])
    return bursts


def _notes(
    features: CaptionFeatures,
    facts: SentenceFacts,
    anything_salient: Mask,
    has_phrases: Mask,
    lexicon: Lexicon,
    settings: CaptionSettings,
) -> np.ndarray:
    gated, traits = features.gated, features.traits
    notes = np.full(len(anything_salient), None, dtype=object)
    if settings.template == "narration":
        return notes
    raised = np.hstack([traits > VETO_Z, features.measures >= 1])
    lively = raised[:, concepts.LIVELY[: MEASURE_COLUMNS.stop]]
    energetic = lively.any(axis=1) | gated.salient[:, concepts.ROUSED[EMOTION_COLUMNS]].any(axis=1)
    measured = features.deviations.known.any(axis=1)
    narrow = np.where(measured, facts.range <= FLAT_SEMITONES, traits[:, INDEX["RANG+"]] <= 0)
    calm = (traits[:, INDEX["AROU+"]] <= 0) & ~features.contradicted[:, INDEX["AROU-"]]
    flat = narrow & calm & ~energetic
    # A note on how the emotion was meant says nothing by itself.
    notes[gated.performed & has_phrases & flat] = slot_for("measured")
    notes[gated.performed & has_phrases & energetic] = slot_for("performed")
    for level in np.unique(gated.genuineness_level[gated.genuineness_level != 0]):
        if lexicon.has(concept := "genuineness+" if level > 0 else "genuineness-"):
            notes[gated.genuineness_level == level] = slot_for(concept, abs(level))
    notes[_has_dropped(features) & ~anything_salient & ~has_phrases & flat] = slot_for("flat")
    return notes
