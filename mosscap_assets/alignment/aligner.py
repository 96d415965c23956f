"""The steps that take one recording to sentences."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mosscap_assets.alignment.language_check import LanguageCheck
from mosscap_assets.alignment.sentence import Sentence, add_diarization, build_sentences
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.alignment.speakers import (
    assign_turns,
    carry_speakers,
    keep_sentences_whole,
    number_voices,
)
from mosscap_assets.alignment.splitting import mark_sentence_ends, reject_broken_off, split_sentences
from mosscap_assets.alignment.timing.level_profile import LevelProfile, LevelProfiler
from mosscap_assets.alignment.timing.windows import AsrWindow, plan_windows, stitch
from mosscap_assets.alignment.timing.word_boundaries import (
    drop_guesses,
    drop_hallucinations,
    place_words,
    skipped_speech,
    widen_speech,
)
from mosscap_assets.alignment.tokens import Token, from_words, is_unsure, join, spoken_form
from mosscap_assets.alignment.transcripts.matching import word_error_rate
from mosscap_assets.alignment.transcripts.merging import apply_transcript
from mosscap_assets.alignment.transcripts.speaker_labels import restore_names
from mosscap_resources.asr.registry import AsrSettings, transcribe
from mosscap_resources.audio.decode import stream_audio
from mosscap_resources.audio.pcm_buffer import PcmBuffer
from mosscap_resources.diarization.chunks import EmbeddedChunk
from mosscap_resources.diarization.diarizer import Diarization, diarize, embed_speech
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.client import ask, asked_at_once_s
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Recording, Span
from mosscap_resources.rejections import RejectionReason

_SHORTEST_PHRASE_S = 0.8
_FILLER = re.compile(r"[uae]+h+m*|u+m+|erm?|euh|h?m+")
_LONGEST_RETRY_S = 10.0
_RETRY_CONFIDENCE = 0.7
_RETRY_SILENCE_S = 0.3
"""Parakeet often finds no word in a clip that starts and stops dead, until it has silence around it."""
_DOUBTFUL_CONFIDENCE = 0.85
_INTELLIGIBLE_CONFIDENCE = 0.65


class Aligner:
    def __init__(
        self,
        recording: Recording,
        settings: AlignmentSettings,
        asr: AsrSettings,
        speakers: SpeakerSettings,
        compute: ComputeSettings,
        tape: PcmBuffer,
        reach: Callable[[float], None],
    ) -> None:
        """`tape` is empty. `reach` is told how far the ASR has come."""
        self._recording = recording
        self._settings = settings
        self._asr = asr
        self._speakers = speakers
        self._compute = compute
        self._language = LanguageCheck(recording.language, asr, compute) if settings.check_language else None
        self._tape, self._reach = tape, reach

    def sentences(self) -> list[Sentence]:
        recording = self._recording
        profile, samples = self._listen()
        spans = profile.speech_spans() + profile.speechlike_spans()
        windows = plan_windows(profile, spans, self._settings.split_silence_s)
        words = drop_hallucinations(stitch(windows, self._hear(windows, profile)), profile)
        widen_speech(words, profile)
        words = self._retry_skipped(words, profile)
        if not words:
            if self._language:
                self._language.wordless(profile.speech_spans(), self._tape.read)
            raise BadRecording(
                RejectionReason.NO_SPEECH, f"No speech in the language '{recording.language}' was heard."
            )

        number_voices(words)
        tokens = place_words(words, profile)
        _reject_nonsense(words, recording)
        mark_sentence_ends(tokens, recording.language)
        tokens = apply_transcript(tokens, recording, profile)
        voices = self._name_speakers(tokens, samples)
        if recording.info.truncated or profile.ends_in_a_word():
            reject_broken_off(tokens, profile.duration_s, self._settings.split_silence_s)
        rows = build_sentences(split_sentences(tokens, profile, self._settings), profile, recording)
        if self._language:
            rows = self._language.sentences(rows, self._tape.read)
        return self._recheck(add_diarization(rows, voices), profile)

    def _listen(self) -> tuple[LevelProfile, list[EmbeddedChunk]]:
        """The one decode feeds the profile, the speaker model and the tape."""
        recording, profiler = self._recording, LevelProfiler()
        watched = profiler.watch(self._tape.record(stream_audio(recording.audio, recording.info.mix)))
        named = recording.turns or recording.speaker or any(word.speaker for word in recording.words or ())
        voiced = recording.cues and all(cue.speaker for cue in recording.cues)
        samples = [] if named or voiced else embed_speech(watched, self._speakers, self._compute)
        deque(watched, maxlen=0)
        return profiler.profile(), samples

    def _hear(
        self, windows: Sequence[AsrWindow], profile: LevelProfile, silence_s: float = 0.0
    ) -> list[list[Token]]:
        heard, silence = [], round(silence_s * MODEL_SAMPLE_RATE)
        spans = [Span(window.start_s, window.end_s) for window in windows]
        for batch in in_batches(spans, lambda span: span.duration_s, asked_at_once_s(self._compute)):
            waves = [np.pad(self._tape.read(span), silence) for span in batch]
            transcripts = ask(transcribe, waves, self._asr, self._compute, self._recording.language)
            for (start_s, end_s), words in zip(batch, transcripts, strict=True):
                tokens = from_words(words)
                for token in tokens:
                    token.start_s, token.end_s = (
                        min(start_s - silence_s + time_s, end_s + silence_s)
                        for time_s in (token.start_s, token.end_s)
                    )
                heard.append(drop_guesses(tokens, profile))
                self._reach(end_s)
        return heard

    def _retry_skipped(self, words: list[Token], profile: LevelProfile) -> list[Token]:
        """Parakeet drops whole stretches of a long window that it transcribes well on their own."""
        skips = _joined(skipped_speech(words, profile), words)
        plans = [
            plan_windows(profile, [skip], self._settings.split_silence_s, _LONGEST_RETRY_S) for skip in skips
        ]
        windows = [window for plan in plans for window in plan]
        heard = iter(self._hear(windows, profile, 0.0 if words else _RETRY_SILENCE_S))
        merged: list[Token] = []
        waiting = deque(words)
        for (start_s, end_s), plan in zip(skips, plans, strict=True):
            found = stitch(plan, [next(heard) for _ in plan])
            while waiting and waiting[0].middle_s < start_s:
                merged.append(waiting.popleft())
            # The window's margins reach into the words on either side.
            known = [*merged[-1:], *([waiting[0]] if waiting else [])]
            found = [word for word in found if start_s - 0.25 <= word.middle_s <= end_s + 0.25]
            found = [word for word in found if not any(_same_word(word, other) for other in known)]
            if end_s - start_s < _SHORTEST_PHRASE_S:
                # On its own, any short sound comes back as "Yeah."
                found = [word for word in found if _FILLER.fullmatch(spoken_form(word.text))]
                for word in found:
                    word.text = word.text.rstrip(".")
            if not is_unsure(found, _RETRY_CONFIDENCE):
                merged += drop_hallucinations(found, profile)
        return [*merged, *waiting]

    def _name_speakers(self, tokens: list[Token], samples: list[EmbeddedChunk]) -> Diarization:
        """Returns the detected voices, if they were the ones used."""
        recording, names = self._recording, [token.speaker for token in tokens]
        if recording.turns:
            assign_turns(tokens, recording.turns, given=True)
        elif recording.speaker:
            for token in tokens:
                token.speaker = recording.speaker
        elif any(names) and (not samples or all(t.speaker or t.rejected for t in tokens)):
            carry_speakers(tokens)
        else:
            count, words = recording.speaker_count or self._speakers.count, [t.span for t in tokens if t.text]
            voices = diarize(samples, self._speakers.caution, count, words)
            assign_turns(tokens, voices.turns, given=False)
            keep_sentences_whole(tokens)
            restore_names(tokens, names)
            return voices
        return Diarization()

    def _recheck(self, rows: list[Sentence], profile: LevelProfile) -> list[Sentence]:
        chosen = [index for index, row in enumerate(rows) if self._wants_recheck(row)]
        cuts = [AsrWindow(*rows[index].cut) for index in chosen]
        heard = self._hear(cuts, profile)
        for index, tokens in zip(chosen, heard, strict=True):
            rate = word_error_rate(rows[index].text, join(tokens), self._recording.language)
            rows[index] = replace(rows[index], recheck_wer=rate)
        return rows

    def _wants_recheck(self, row: Sentence) -> bool:
        if row.rejected or self._settings.recheck == "none":
            return False
        # A supplied transcript is a second opinion already. A back end that gives no confidence is doubted.
        doubtful = row.transcript_wer is None and (row.confidence or 0.0) < _DOUBTFUL_CONFIDENCE
        return doubtful or self._settings.recheck == "all"


def _reject_nonsense(words: Sequence[Token], recording: Recording) -> None:
    """In a language it lacks, the ASR is unsure throughout, yet sure enough of the odd phrase to pass."""
    supplied = recording.text or recording.words
    if not supplied and len(words) >= 8 and is_unsure(words, _INTELLIGIBLE_CONFIDENCE):
        for word in words:
            word.rejected = RejectionReason.UNINTELLIGIBLE


def _joined(skips: Sequence[Span], words: Sequence[Token]) -> list[Span]:
    """Skips with only a short silence between them are transcribed together."""
    middles = np.sort([word.middle_s for word in words])
    joined: list[Span] = []
    for start_s, end_s in skips:
        if (
            joined
            and start_s - joined[-1].end_s < 1.0
            and np.ptp(middles.searchsorted([joined[-1].end_s, start_s])) == 0
        ):
            start_s = joined.pop().start_s
        joined.append(Span(start_s, end_s))
    return joined


def _same_word(one: Token, other: Token) -> bool:
    if other.start_s <= one.middle_s <= other.end_s:
        return True
    return spoken_form(one.text) == spoken_form(other.text) and abs(one.middle_s - other.middle_s) < 0.4
