"""Rejects the sentences that are not in their recording's language, and names the one that they are in."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from mosscap_assets.alignment.sentence import Sentence
from mosscap_resources.asr.language_check import Verdict, check_sound, check_words
from mosscap_resources.asr.language_id import Heard, at_usual_level, hearing, read_speech
from mosscap_resources.asr.reading import read_text
from mosscap_resources.asr.registry import AsrSettings, written_languages
from mosscap_resources.errors import BadRecording
from mosscap_resources.languages import language_name
from mosscap_resources.records import Span, Wave
from mosscap_resources.section import ComputeSettings

OTHER_LANGUAGE = "other_language"
_SYMPTOMS = (
    None,
    "unintelligible",
    "untranscribed",
    "wrong_script",
    "transcript_mismatch",
    "not_in_transcript",
)
"""What speech in another language is otherwise rejected as."""
_SHORTEST_S, _SHORTEST_REJECTED_S = 0.5, 1.2
_CONFIRMING_WER = 0.35
_UNRATED_CONFIDENCE = 0.9

ReadSpans = Callable[[Sequence[Span]], Iterator[Wave]]


@dataclass(frozen=True)
class LanguageCheck:
    label: str
    asr: AsrSettings
    compute: ComputeSettings

    def sentences(self, rows: Sequence[Sentence], read_spans: ReadSpans) -> list[Sentence]:
        checked = [
            index
            for index, row in enumerate(rows)
            if row.rejected in _SYMPTOMS
            and row.end_s - row.start_s >= (_SHORTEST_REJECTED_S if row.rejected else _SHORTEST_S)
        ]
        waves = _Skipping(
            read_spans([Span(rows[index].cut_start_s, rows[index].cut_end_s) for index in checked])
        )
        verdicts = {
            index: self._verdict(rows[index], partial(waves.at, number))
            for number, index in enumerate(checked)
        }
        sure = Counter(verdict.language for verdict in verdicts.values() if verdict.sure)
        # Where nothing is surely in the label's language, neither is an "Okay."
        usual = sure.most_common(1)[0][0] if sure and self.label not in sure else self.label
        noted = []
        for index, row in enumerate(rows):
            leaning = verdicts[index].language if index in verdicts else usual
            language = leaning if leaning in sure else usual
            if language != self.label and row.rejected in _SYMPTOMS:
                row = replace(
                    row, rejected=OTHER_LANGUAGE, detail=f"{self._named(language)}: {row.text}".strip(": ")
                )
            noted.append(row)
        return noted

    def wordless(self, speech: Sequence[Span], read_spans: ReadSpans) -> None:
        """Raises BadRecording if the ASR heard nothing because the speech is in another language."""
        longest = max(speech, key=lambda span: span.duration_s, default=None)
        if longest and longest.duration_s >= _SHORTEST_REJECTED_S:
            [wave] = read_spans([longest])
            verdict = self._by_sound(lambda: wave)
            if verdict.sure and verdict.language != self.label:
                raise BadRecording(OTHER_LANGUAGE, self._named(verdict.language))

    def _verdict(self, row: Sentence, wave: Callable[[], Wave]) -> Verdict:
        confirmed = row.transcript_wer is not None and row.transcript_wer <= _CONFIRMING_WER
        languages = written_languages(self.asr, self.label)
        if confirmed and not languages:
            return Verdict(self.label, True)
        if not (languages and row.text and (confirmed or row.transcript_wer is None)):
            return self._by_sound(wave)
        confidence = _UNRATED_CONFIDENCE if confirmed or row.confidence is None else row.confidence
        reading = read_text(row.text, confidence, languages)
        if self.label not in reading.chances:
            return self._by_sound(wave)
        return check_words(self.label, reading, self._hearing(wave))

    def _by_sound(self, wave: Callable[[], Wave]) -> Verdict:
        return check_sound(self.label, lambda: read_speech(wave(), self.compute), self._hearing(wave))

    def _hearing(self, wave: Callable[[], Wave]) -> Heard:
        return cache(lambda detector: hearing([at_usual_level(wave())], self.compute)(detector))

    def _named(self, language: str) -> str:
        spoken, labelled = language_name(language), language_name(self.label)
        return f"spoken in {spoken}, but the recording's language is {labelled}"


class _Skipping:
    """Decodes no further than the last wave that is asked for: in most recordings, not at all."""

    def __init__(self, waves: Iterator[Wave]) -> None:
        self._waves = enumerate(waves)
        self._number = -1

    def at(self, number: int) -> Wave:
        while self._number < number:
            self._number, self._wave = next(self._waves)
        return self._wave
