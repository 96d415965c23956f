"""Rejects the sentences that are clearly not in their recording's language, and names the one they are in."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from mosscap_assets.alignment.sentence import Sentence
from mosscap_resources.asr.language_id import (
    CONFIDENT,
    Detect,
    IdentifyText,
    TextLanguage,
    audio_detectors,
    identify_by_transcript,
    identify_text,
    mistaken_for,
    most_likely,
    peak_normalize,
)
from mosscap_resources.asr.registry import AsrSettings, written_languages
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.client import Job, completed, gather
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import Span, Wave
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.text.languages import language_name

_EXPORTABLE = 0.3
_RULED_OUT = 0.02
_CONFIDENT_BY_AUDIO = 0.8
"""Both detectors must reach this on their own. An accent brings one of them there now and then."""

_SYMPTOMS = (
    None,
    RejectionReason.UNINTELLIGIBLE,
    RejectionReason.UNTRANSCRIBED,
    RejectionReason.WRONG_SCRIPT,
    RejectionReason.TRANSCRIPT_MISMATCH,
    RejectionReason.NOT_IN_TRANSCRIPT,
)
"""What speech in another language is otherwise rejected as."""
_SHORTEST_S, _SHORTEST_REJECTED_S = 0.5, 1.2
_CONFIRMING_WER = 0.35
"""A supplied transcript this close to the ASR's words confirms them.

It equals the default of quality.max_transcript_wer but does not follow it: that setting must run no model.
"""
_UNRATED_CONFIDENCE = 0.9

Read = Callable[[Span], Wave]


class LanguageVerdict(NamedTuple):
    language: str
    sure: bool


def verify_by_text(label: str, text: TextLanguage, detect: Detect) -> Job[LanguageVerdict]:
    """For an ASR that writes what it hears. Its words settle most sentences, with no detector asked."""
    own, probability = text.support(label), text.probabilities[text.language]
    foreign = probability >= CONFIDENT and own < _RULED_OUT
    if not text.is_trusted:
        verdict = yield from _audio_verdict(label, detect)
        if foreign and text.trust >= _EXPORTABLE and not verdict.sure:
            return LanguageVerdict(text.language, True)
        return verdict
    if foreign:
        return LanguageVerdict(text.language, True)
    if text.allows(label):
        return LanguageVerdict(label, own >= CONFIDENT)
    from_audio = yield from detect(0)
    both = {code: each * (from_audio.get(code, 0) + 1e-3) for code, each in text.probabilities.items()}
    return _unless_related(label, *most_likely(both), CONFIDENT)


def verify_by_audio(label: str, from_text: IdentifyText, detect: Detect) -> Job[LanguageVerdict]:
    """For an ASR that writes the label's language whatever it hears, as Whisper does by translating."""
    verdict = yield from _audio_verdict(label, detect)
    if verdict.sure or verdict.language == label:
        return verdict
    text = yield from from_text()
    if text.is_clear and text.support(label) < _RULED_OUT:
        return LanguageVerdict(text.language, True)
    return verdict


def _audio_verdict(label: str, detect: Detect) -> Job[LanguageVerdict]:
    language, probability = most_likely((yield from detect(0)))
    if language != label and probability >= _CONFIDENT_BY_AUDIO:
        again, probability = most_likely((yield from detect(1)))
        language, probability = again, probability * (again == language)
    return _unless_related(label, language, probability, _CONFIDENT_BY_AUDIO)


def _unless_related(label: str, language: str, probability: float, sure: float) -> LanguageVerdict:
    return LanguageVerdict(label if language in mistaken_for(label) else language, probability >= sure)


@dataclass(frozen=True)
class LanguageCheck:
    label: str
    asr: AsrSettings
    compute: ComputeSettings
    batch_s: float

    def sentences(self, rows: Sequence[Sentence], read: Read) -> Job[list[Sentence]]:
        checked = [
            index
            for index, row in enumerate(rows)
            if row.rejected in _SYMPTOMS
            and row.end_s - row.start_s >= (_SHORTEST_REJECTED_S if row.rejected else _SHORTEST_S)
        ]
        languages = written_languages(self.asr, self.label)
        verdicts: dict[int, LanguageVerdict] = {}
        for batch in in_batches(checked, lambda index: rows[index].cut.duration_s, self.batch_s):
            found = yield from gather(self._verdict(rows[index], languages, read) for index in batch)
            verdicts.update(zip(batch, found, strict=True))
        sure = Counter(verdict.language for verdict in verdicts.values() if verdict.sure)
        # Where nothing is surely in the label's language, neither is an "Okay."
        usual = sure.most_common(1)[0][0] if sure and self.label not in sure else self.label
        result = []
        for index, row in enumerate(rows):
            leaning = verdicts[index].language if index in verdicts else usual
            language = leaning if leaning in sure else usual
            if language != self.label and row.rejected in _SYMPTOMS:
                detail = f"{self._mismatch_detail(language)}: {row.text}".strip(": ")
                row = replace(row, rejected=RejectionReason.OTHER_LANGUAGE, detail=detail)
            result.append(row)
        return result

    def wordless(self, speech: Sequence[Span], read: Read) -> Job[None]:
        """Raises BadRecording if the ASR heard nothing because the speech is in another language."""
        longest = max(speech, key=lambda span: span.duration_s, default=None)
        if longest and longest.duration_s >= _SHORTEST_REJECTED_S:
            verdict = yield from self._by_audio(partial(read, longest))
            if verdict.sure and verdict.language != self.label:
                raise BadRecording(RejectionReason.OTHER_LANGUAGE, self._mismatch_detail(verdict.language))

    def _verdict(self, row: Sentence, languages: Collection[str], read: Read) -> Job[LanguageVerdict]:
        wave = partial(read, row.cut)
        confirmed = row.transcript_wer is not None and row.transcript_wer <= _CONFIRMING_WER
        if confirmed and not languages:
            return completed(LanguageVerdict(self.label, True))
        if not (languages and row.text and (confirmed or row.transcript_wer is None)):
            return self._by_audio(wave)
        confidence = _UNRATED_CONFIDENCE if confirmed or row.confidence is None else row.confidence
        text = identify_text(row.text, confidence, languages)
        if self.label not in text.probabilities:
            return self._by_audio(wave)
        return verify_by_text(self.label, text, self._detectors(wave))

    def _by_audio(self, wave: Callable[[], Wave]) -> Job[LanguageVerdict]:
        return verify_by_audio(
            self.label, lambda: identify_by_transcript(wave(), self.compute), self._detectors(wave)
        )

    def _detectors(self, wave: Callable[[], Wave]) -> Detect:
        """The audio is read only if a detector is run."""
        return lambda index: audio_detectors([peak_normalize(wave())], self.compute)(index)

    def _mismatch_detail(self, language: str) -> str:
        spoken, labelled = language_name(language), language_name(self.label)
        return f"spoken in {spoken}, but the recording's language is {labelled}"
