"""Why each phrase was written, and why a salient score was not. It only reads `CaptionDecisions`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import polars as pl

from mosscap_assets.captioning.baselines.baseline import Baseline, score_matrix
from mosscap_assets.captioning.gate import GENUINENESS, REASONS
from mosscap_assets.captioning.lexicon import Lexicon, concept_of, concepts
from mosscap_assets.captioning.lexicon.concepts import (
    CLASH,
    CONCEPTS,
    DIMENSION,
    EFFORTS,
    SHOUT,
    WHISPER,
    Rule,
)
from mosscap_assets.captioning.lexicon.wording import LITERAL, StoredClip, Wording
from mosscap_assets.captioning.phrases.decisions import CaptionDecisions
from mosscap_assets.captioning.phrases.inline import SURE_TRAITS_S
from mosscap_assets.captioning.phrases.instruction import BANDS
from mosscap_assets.captioning.phrases.selection import Selection
from mosscap_assets.captioning.sentence_table import SPEAKER_PREFIX, Origin
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.captioning.speakers.deviations import short_sentence_factor
from mosscap_resources.dsp.prosody import MEASURES, in_units
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.catalog import EMOTIONS, score_label

Place = Literal["rejected", "inline", "instruction", "measured", "not written", "nearest"]
NEAREST_SHOWN = 3

NOT_WRITTEN = {
    Rule.OVERRIDDEN: "the caption was supplied, or replaced by a correction",
    Rule.LABELLED: "the sentence's label contradicts it or already covers it",
    Rule.NEVER_INLINE: "it describes the recording or its content, not the delivery",
    Rule.TOO_BRIEF: "the sentence is too short to show it",
    Rule.NO_PHRASE: "the lexicon has no phrase for it",
    Rule.OFF_SCALE: "unusual for the baseline, but the value is not on that side of the scale",
    Rule.IDENTITY: "it is part of the voice",
    Rule.STYLE: "it describes a whole clip",
    Rule.OUTWEIGHED: "how the sentence ends matters little beside its emotion or effort",
    Rule.STEADY: "it holds steady over the neighbouring sentences",
    Rule.REPEATS_STEADY: "it says the same as a trait that holds steady over the neighbouring sentences",
    Rule.USUAL_FOR_CLIP: "a narration only captions what stands out from the clip",
    Rule.GATE: "the gate dropped it",
    Rule.CONTRADICTED: "the sentence's measures, valence, arousal or emotion say otherwise",
    Rule.MERGED: "it says the same as {rival}",
    Rule.OPPOSED: "it contradicts {rival}",
    Rule.MEASURED: "it only estimates what is measured on the waveform",
    Rule.USUAL_FOR_SPEAKER: "it is usual for this speaker",
    Rule.NO_ROOM: "stronger scores filled the caption",
}
ORIGINS = {
    Origin.SUPPLIED: "supplied with the recording",
    Origin.CORRECTED: "chosen in a correction",
    Origin.LEARNT: "learnt from your labels",
}
LEFT_TO_INSTRUCTION = (Rule.IDENTITY, Rule.STYLE, Rule.STEADY, Rule.REPEATS_STEADY)
NOT_IN_INSTRUCTION = {
    Rule.PERSONA: "your persona takes its place",
    Rule.OVERRIDDEN: "the clip has a caption of yours",
    Rule.NO_ROOM: "stronger traits filled it",
    Rule.MERGED: "it already names a similar trait",
    Rule.OPPOSED: "it contradicts a stronger trait there",
    Rule.CONTRADICTED: "some of the clip's sentences say otherwise",
    Rule.MOVES: "it does not hold throughout the clip",
    Rule.INLINE: "the captions already cover it",
}
NOTES = {
    "flat": "an emotion was dropped, and nothing in the delivery stands out",
    "measured": "an emotion is salient, but genuineness is well below the median and the delivery is even",
    "performed": "an emotion is salient and the delivery lively, but genuineness is well below the median",
}
_SCORED = concepts.mask(DIMENSION)
EFFORT_RULES = {
    WHISPER: f"{score_label('S_WHIS')} is high and the voice is not clearly voiced; a whisper comes first",
    SHOUT: "arousal, attack and tension are high, and the pitch is raised; a shout comes first",
}


@dataclass(frozen=True, slots=True)
class Rationale:
    """One phrase, or one salient score without a phrase. In the instruction, `value` is the clip's median."""

    place: Place
    phrase: str | None
    rule: str
    score: str | None = None
    value: float | None = None
    median: float | None = None
    spread: float | None = None
    z: float | None = None
    gate: str | None = None
    """For an emotion: the gate's decision and its reason."""
    concept: str | None = None


def rejection(reason: RejectionReason, settings: CaptionSettings) -> Rationale:
    return Rationale("rejected", None, f"{reason}: {reason.description.format(captions=settings)}")


class Explainer:
    """In its methods, `row` counts the kept sentences and `index` counts the clips."""

    def __init__(
        self, decisions: CaptionDecisions, gated: pl.DataFrame, baseline: Baseline, lexicon: Lexicon
    ) -> None:
        self.kept, self.features, self.stored = decisions.kept, decisions.features, decisions.stored
        self.inline, self.instructions = decisions.inline, decisions.instructions
        self.baseline, self.lexicon = baseline, lexicon
        rows = gated.select("sentence_id", "emotion", "decision", "reason").iter_rows()
        self.gates = {(name, emotion): f"{decision}: {REASONS[why]}" for name, emotion, decision, why in rows}

    def reasons(self, row: int, min_z: float, emotion_cut: float) -> list[Rationale]:
        """Explains the caption's phrases in order, then the instruction's, then what was left out."""
        index = int(self.features.clips.of_row[row])
        instruction = list(self._instruction(index))
        return [
            *self._caption(row, index),
            *instruction,
            *self._measured(row),
            *self._left_out(row, index, instruction),
            *self._nearest(row, min_z, emotion_cut),
        ]

    def _caption(self, row: int, index: int) -> Iterator[Rationale]:
        clip, position = self.stored[index], row - int(self.features.clips.first[index])
        sentence = clip["sentences"][position]
        phrase = partial(Wording(self.lexicon, clip["id"], clip["style"]).phrase, position=position)
        given = ORIGINS.get(self.kept["origin"][row], "")
        for rank, slot in enumerate(sentence.get("delivery", []), 1):
            if slot.startswith(LITERAL):
                yield Rationale("inline", phrase(slot), given)
                continue
            concept, rule = concept_of(slot), f"salient; delivery phrase {rank} by |z|"
            if concept in EFFORT_RULES:
                rule = EFFORT_RULES[concept]
            elif _score(concept) in MEASURES:
                rule = self._compared(row, _score(concept))
            yield self._of_sentence(Rationale("inline", phrase(slot), rule), row, concept)
        yield from (Rationale("inline", phrase(slot), given) for slot in self.features.labels[row])
        if given and self.kept["caption_override"][row] is None and not self.features.labels[row]:
            yield Rationale("not written", None, f"no emotion, as it is labelled neutral: {given}")
        for rank, slot in enumerate([] if given else sentence.get("emotions", []), 1):
            rule = f"salient; ranked {rank} among the emotions"
            rule += "; genuineness is well above the median" if slot.endswith("g") else ""
            yield self._of_sentence(Rationale("inline", phrase(slot), rule), row, concept_of(slot))
        if note := sentence.get("note"):
            rule = NOTES.get(concept_of(note), "genuineness is well away from the median")
            yield self._of_sentence(Rationale("inline", phrase(note), rule), row, GENUINENESS)
        if burst := sentence.get("burst"):
            yield self._burst("inline", phrase(burst), row)

    def _measured(self, row: int) -> Iterator[Rationale]:
        if self.features.deviations.known[row].any():
            for name in MEASURES:
                yield self._of_sentence(Rationale("measured", None, self._compared(row, name)), row, name)

    def _compared(self, row: int, name: str) -> str:
        column = MEASURES.index(name)
        value, own = (self.kept[prefix + name][row] for prefix in ("", SPEAKER_PREFIX))
        if value is None:
            return "the sentence is too short or too unvoiced to tell"
        if self.features.deviations.by_own_median[row, column]:
            return f"{in_units(name, value)}; the speaker's median is {in_units(name, own)}"
        others = (
            " in this recording, so there is nothing to compare"
            if name == "loudness"
            else ", so it is compared with ordinary speech"
        )
        return f"{in_units(name, value)}; the speaker has few sentences{others}"

    def _nearest(self, row: int, min_z: float, emotion_cut: float) -> Iterator[Rationale]:
        """The scores that came closest to being salient."""
        kept, selection = self.kept, self.inline.selection
        if kept["caption_override"][row] is not None:
            return
        seconds = np.array(kept["end_s"][row] - kept["start_s"][row])
        cut = min_z * float(short_sentence_factor(seconds, SURE_TRAITS_S))
        rule = f"|z| is not above {cut:.2f} (captions.min_z{', raised for a short sentence' * (cut > min_z)})"
        traits = np.flatnonzero((selection.rules[row] == Rule.NOT_SALIENT) & concepts.DELIVERY & _SCORED)
        worded = [n for n in traits if selection.strength[row, n] > 0 and self.lexicon.has(CONCEPTS[n])]
        for column in sorted(worded, key=lambda n: -selection.strength[row, n])[:NEAREST_SHOWN]:
            yield self._of_sentence(Rationale("nearest", None, rule), row, CONCEPTS[column])
        z = self.baseline.z_scores(score_matrix(kept[row], EMOTIONS), EMOTIONS)[0]
        is_scorers = kept["origin"][row] == Origin.SCORER
        if is_scorers and not (np.isnan(z).all() or self.features.gated.salient[row].any()):
            rule = f"z is not above {emotion_cut:g} (gate.min_z)"
            yield self._of_sentence(Rationale("nearest", None, rule), row, EMOTIONS[np.nanargmax(z)])

    def _left_out(self, row: int, index: int, instruction: list[Rationale]) -> Iterator[Rationale]:
        selection = self.inline.selection
        passed_over = np.flatnonzero(selection.rules[row] > Rule.WRITTEN).tolist()
        for column in sorted(passed_over, key=lambda column: -selection.strength[row, column]):
            rule = Rule(selection.rules[row, column])
            words = NOT_WRITTEN[rule]
            if rule in (Rule.MERGED, Rule.OPPOSED):
                words = words.format(rival=_rival(selection, row, column))
            if rule in LEFT_TO_INSTRUCTION:
                words += self._in_instruction(index, column, instruction)
            yield self._of_sentence(Rationale("not written", None, words), row, CONCEPTS[column])

    def _in_instruction(self, index: int, column: int, instruction: list[Rationale]) -> str:
        alike = [CONCEPTS[column], *(CONCEPTS[each] for each in np.flatnonzero(concepts.SAME[column]))]
        said = {reason.concept: reason.phrase for reason in instruction}
        if phrase := next((said[concept] for concept in alike if concept in said), None):
            return f', so it is left to the instruction: "{phrase}"'
        rule = Rule(self.instructions.selection.rules[index, column])
        otherwise = "it does not stand out over the whole clip"
        if concepts.IDENTITY[column]:
            otherwise = "that only names what stands out most over all the speaker's sentences"
        return f". The instruction does not name it either: {NOT_IN_INSTRUCTION.get(rule, otherwise)}"

    def _instruction(self, index: int) -> Iterator[Rationale]:
        clip, clips = self.stored[index], self.features.clips
        wording = Wording(self.lexicon, clip["id"])
        phrase = wording.phrase
        rows = range(clips.first[index], clips.first[index] + clips.sizes[index])
        if "persona" in clip:
            yield Rationale(
                "instruction", clip["persona"], "your persona, or a caption too long to stand inline"
            )
        else:
            yield from self._speaker(clip, rows.start)
        for slot in clip.get("flaws", []):
            yield Rationale("instruction", phrase(slot), "a recording flaw, which is always stated")
        parts = {
            "holds steady over the sentences": clip.get("manner", []),
            "the mood, from the clip's median": clip.get("mood", []),
            "the recording": clip.get("recording", []),
        }
        for rule, slots in parts.items():
            for slot in slots:
                concept = concept_of(slot)
                why = EFFORT_RULES.get(concept, rule)
                why += "; judged by its value, not by z" if concept in BANDS else ""
                yield self._of_clip(
                    Rationale("instruction", phrase(wording.in_prose(slot)), why, concept=concept),
                    index,
                    concept,
                )
        if slot := clip.get("feeling", ""):
            emotion = concept_of(slot)
            passed = [row for row in rows if self.inline.credible_emotions[row, EMOTIONS.index(emotion)]]
            rule = (
                f"the most persistent emotion: it passed the gate in {len(passed)} of {len(rows)} sentences"
            )
            value = float(np.median(self.kept[emotion].gather(passed).to_numpy()))
            yield self._scored(Rationale("instruction", phrase(slot), rule, concept=emotion), emotion, value)
        if slot := clip.get("drift", ""):
            rule = f"z changes steadily, by {self.instructions.drift_z[index]:+.1f} over the clip"
            code = concept_of(slot).removeprefix("drift.")
            yield self._of_clip(Rationale("instruction", phrase(slot), rule), index, code)
        for slot in clip.get("bursts", []):
            row = next(row for row in rows if self.inline.bursts[row] == slot)
            yield self._burst("instruction", phrase(slot), row)
        if "scene" in clip:
            yield Rationale("instruction", clip["scene"], "your scene")

    def _speaker(self, clip: StoredClip, row: int) -> Iterator[Rationale]:
        own, wording = self.kept.row(row, named=True), Wording(self.lexicon, clip["id"])
        over = f"over the speaker's {own[SPEAKER_PREFIX + 'sentences']} sentence(s)"
        for fact, scores in ("gender", ("p_male", "GEND")), ("age", ("p_child", "age_years", "AGEV")):
            if own[fact] or own[SPEAKER_PREFIX + fact]:
                yield Rationale("instruction", clip["who"], f"{fact}, from the manifest or a correction")
                continue
            known = [score for score in scores if own[SPEAKER_PREFIX + score] is not None]
            for score in known[:-1] if len(known) > 1 and known[-1] in DIMENSION else known:
                reason = Rationale("instruction", clip["who"], f"{fact}, {over}; stated only when clear")
                yield self._scored(reason, score, own[SPEAKER_PREFIX + score])
        for slot in filter(None, [*clip.get("voice", []), clip.get("pace")]):
            score = _score(concept_of(slot)).removeprefix("voice.")
            value, rule = own[SPEAKER_PREFIX + score], f"the voice, {over}"
            if score in MEASURES:
                rule = f"{in_units(score, value)} {over}, against ordinary speakers like them"
            elif score == "REGS":
                rule += "; judged by its value, not by z"
            reason = Rationale("instruction", wording.phrase(slot), rule, concept=concept_of(slot))
            yield self._scored(reason, score, value)

    def _burst(self, place: Place, phrase: str, row: int) -> Rationale:
        for column, origin in (("burst", "the transcript's tag"), ("located_burst", "the located burst")):
            if self.lexicon.burst_for_label(label := self.kept[column][row]):
                return Rationale(place, phrase, f"{origin} {label!r}")
        rule = "blend is high; matched to the leading emotion"
        return self._of_sentence(Rationale(place, phrase, rule), row, "blend")

    def _of_sentence(self, reason: Rationale, row: int, concept: str) -> Rationale:
        score = _score(concept)
        value = self.kept[score][row]
        if score in MEASURES:
            is_known = self.features.deviations.by_own_median[row, MEASURES.index(score)]
            median = self.kept[SPEAKER_PREFIX + score][row] if is_known else None
            return replace(reason, score=score, value=value, median=median)
        gate = self.gates.get((self.kept["sentence_id"][row], score))
        return self._scored(replace(reason, gate=gate), score, value)

    def _of_clip(self, reason: Rationale, index: int, concept: str) -> Rationale:
        score = _score(concept)
        return self._scored(reason, score, float(self.features.clip_values[index, DIMENSION[score]]))

    def _scored(self, reason: Rationale, score: str, value: float | None) -> Rationale:
        if value is None or math.isnan(value):
            return replace(reason, score=score)
        if (stats := self.baseline.scores.get(score)) is None:
            return replace(reason, score=score, value=value)
        z = float(self.baseline.z_scores(np.array([value], dtype=np.float32), [score])[0])
        return replace(reason, score=score, value=value, median=stats.median, spread=stats.spread, z=z)


def _score(concept: str) -> str:
    return {WHISPER: "S_WHIS", SHOUT: "AROU"}.get(concept, concept.rstrip("+-"))


def _rival(selection: Selection, row: int, column: int) -> str:
    """The concept that ruled this one out: a written one, or else the strongest that clashes with it."""
    rules = selection.rules[row]
    rivals = np.flatnonzero((CLASH[column] == rules[column]) & (rules != Rule.NOT_SALIENT))
    best = max(rivals, key=lambda each: (rules[each] == Rule.WRITTEN, selection.strength[row, each]))
    if (rival := CONCEPTS[best]) in EFFORTS:
        return f"the {rival}"
    if rival in EMOTIONS:
        return rival
    return f"{'high' if rival.endswith('+') else 'low'} {score_label(rival[:-1])}"
