"""Turns recordings into sentences: voice activity, ASR, word boundaries, transcripts and speakers."""

import logging
import traceback
from bisect import bisect
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mosscap_assets.alignment import truncation
from mosscap_assets.alignment.language_check import LanguageCheck
from mosscap_assets.alignment.model_outputs import ModelOutputs
from mosscap_assets.alignment.punctuation import restore_punctuation
from mosscap_assets.alignment.sentence import Sentence, add_diarization, build_sentences, with_loud_sounds
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.alignment.speakers import (
    assign_turns,
    carry_speakers,
    keep_sentences_whole,
    number_voices,
    utterances,
)
from mosscap_assets.alignment.splitting import mark_sentence_ends, split_sentences
from mosscap_assets.alignment.timing.level_profile import LevelProfile, LevelProfiler
from mosscap_assets.alignment.timing.windows import AsrWindow, merge_spans, plan_windows, stitch
from mosscap_assets.alignment.timing.word_boundaries import (
    drop_guesses,
    drop_hallucinations,
    place_words,
    skipped_speech,
    widen_speech,
)
from mosscap_assets.alignment.tokens import Token, from_words, is_filler, is_unsure, join, spoken_form
from mosscap_assets.alignment.transcripts.matching import word_error_rate
from mosscap_assets.alignment.transcripts.merging import apply_transcript
from mosscap_assets.alignment.transcripts.speaker_labels import restore_names
from mosscap_resources.asr.registry import AsrSettings, score_texts, transcribe
from mosscap_resources.audio.decode import stream_audio
from mosscap_resources.audio.pcm_buffer import PcmBuffer
from mosscap_resources.diarization.chunks import EmbeddedChunk
from mosscap_resources.diarization.diarizer import Diarization, diarize, embed_speech, speaker_models_identity
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.dsp.levels import loudness_and_peak, rms_db
from mosscap_resources.errors import ONE_RECORDING_ERRORS, BadRecording
from mosscap_resources.inference.batching import in_batches
from mosscap_resources.inference.client import Job, ModelClient, infer
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Recording, Span, Wave
from mosscap_resources.rejections import RejectionReason

_SKIPPED_SILENCE_S = 2.0
"""No setting moves the windows, or a change of it would transcribe everything again."""
_SHORTEST_PHRASE_S = 0.8
_LONGEST_SHOUT_S = 6.0
_LONGEST_RETRY_S = 10.0
_RETRY_GAP_S = 1.0
"""Skipped spans with a shorter silence and no word between them are transcribed together."""
_RETRY_CONFIDENCE = 0.7
_RETRY_SILENCE_S = 0.3
"""Parakeet often finds no word in a clip that starts and stops dead, until it has silence around it."""
_RECHECK_CONFIDENCE, _RECHECK_WORD_CONFIDENCE = 0.85, 0.7
_RECHECK_SILENCE_S, _RECHECK_NOISE = 0.24, 0.03
_INTELLIGIBLE_CONFIDENCE = 0.65


def align(
    recordings: Sequence[Recording],
    alignment: AlignmentSettings,
    asr: AsrSettings,
    speakers: SpeakerSettings,
    compute: ComputeSettings,
    client: ModelClient,
    advance: Callable[[float], None] = lambda _: None,
    scratch: Path | None = None,
    outputs: Mapping[str, ModelOutputs] | None = None,
) -> Iterator[tuple[str, list[Sentence] | BadRecording]]:
    """Each recording's id with its sentences or its failure, in order. They share the models' batches.

    `advance` is called with the seconds done, which add up to the recordings' length. A long recording's
    samples are kept in `scratch` meanwhile. `outputs` has the models' earlier outputs, and gets the new ones.
    """

    def align_one(recording: Recording) -> Job[tuple[str, list[Sentence] | BadRecording]]:
        result: list[Sentence] | BadRecording
        with closing(PcmBuffer(scratch)) as pcm:
            heard = outputs[recording.recording_id] if outputs else ModelOutputs()
            aligner = _Aligner(
                recording, alignment, asr, speakers, compute, client.batch_s, pcm, advance, heard
            )
            try:
                result = yield from heard.answering(aligner.sentences())
            except BadRecording as error:
                result = error.with_traceback(None)
            except ONE_RECORDING_ERRORS as error:
                logging.getLogger(__name__).debug("Aligning %s failed", recording.audio.path, exc_info=True)
                place = traceback.extract_tb(error.__traceback__)[-1]
                result = BadRecording(
                    RejectionReason.ALIGNMENT_FAILED,
                    f"an error in mosscap, which the next run tries again. {type(error).__name__}: {error} "
                    f"in {Path(place.filename).name}, line {place.lineno}",
                )
        aligner.report_progress(recording.info.duration_s)
        return recording.recording_id, result

    return client.run_batched(align_one, recordings, lambda recording: recording.info.duration_s)


@dataclass
class _Aligner:
    recording: Recording
    settings: AlignmentSettings
    asr: AsrSettings
    speakers: SpeakerSettings
    compute: ComputeSettings
    batch_s: float
    pcm: PcmBuffer
    advance: Callable[[float], None]
    outputs: ModelOutputs
    done_s: float = 0.0

    def report_progress(self, time_s: float) -> None:
        if (time_s := min(time_s, self.recording.info.duration_s)) > self.done_s:
            self.advance(time_s - self.done_s)
            self.done_s = time_s

    def sentences(self) -> Job[list[Sentence]]:
        recording = self.recording
        profile, chunks = yield from self._analyse_audio()
        language = LanguageCheck(recording.language, self.asr, self.compute, self.batch_s)
        # The detector misses shouts and screams. What is loud for longer is music or noise.
        shouts = [span for span in profile.loud_spans() if span.duration_s <= _LONGEST_SHOUT_S]
        spans = profile.speech_spans() + profile.speechlike_spans() + shouts
        windows = plan_windows(profile, spans, _SKIPPED_SILENCE_S)
        words = drop_hallucinations(stitch(windows, (yield from self._transcribe(windows, profile))), profile)
        widen_speech(words, profile)
        words = yield from self._retry_skipped(words, profile)
        if not words:
            if self.settings.check_language:
                yield from language.wordless(profile.speech_spans(), self.pcm.read)
            raise BadRecording(
                RejectionReason.NO_SPEECH, f"No speech in the language '{recording.language}' was heard."
            )

        number_voices(words)
        tokens = place_words(words, profile)
        _reject_unintelligible(words, recording)
        if not (recording.text or recording.words):
            tokens = yield from restore_punctuation(tokens, recording.language, self._score_texts)
        mark_sentence_ends(tokens, recording.language)
        tokens = yield from apply_transcript(tokens, recording, profile, self._score_texts)
        diarization = self._name_speakers(tokens, chunks)
        score_end = partial(self._score_texts, silence_s=truncation.SILENCE_S)
        if recording.info.truncated or (yield from truncation.ends_in_a_word(tokens, profile, score_end)):
            truncation.reject_broken_off(tokens, profile.duration_s, self.settings.split_silence_s)
        rows = build_sentences(split_sentences(tokens, profile, self.settings), profile, recording)
        if self.settings.check_language:
            rows = yield from language.sentences(rows, self.pcm.read)
        rows = yield from self._recheck(add_diarization(rows, diarization), tokens, profile)
        return [self._with_levels(row) for row in with_loud_sounds(rows, profile)]

    def _with_levels(self, row: Sentence) -> Sentence:
        """While the samples are at hand, so that the export need not decode them to choose its gains."""
        lufs, peak_db = loudness_and_peak(wave := self.pcm.read(row.cut), MODEL_SAMPLE_RATE)
        return row if lufs is None else replace(row, lufs=lufs, peak_db=peak_db, rms_db=rms_db(wave))

    def _analyse_audio(self) -> Job[tuple[LevelProfile, list[EmbeddedChunk]]]:
        """One decode feeds the level profile, the speaker model and the PCM buffer."""
        recording, profiler = self.recording, LevelProfiler()
        watched = profiler.watch(self.pcm.record(stream_audio(recording.audio, recording.info.mix)))
        named = recording.turns or recording.speaker or any(word.speaker for word in recording.words or ())
        voiced = recording.cues and all(cue.speaker for cue in recording.cues)
        chunks: list[EmbeddedChunk] = []
        if self.speakers.detect and not (named or voiced):
            name = speaker_models_identity(self.speakers, self.compute)
            chunks = yield from self.outputs.voices(name, embed_speech(watched, self.speakers, self.compute))
        deque(watched, maxlen=0)
        return profiler.profile(), chunks

    def _transcribe(
        self, windows: Sequence[AsrWindow], profile: LevelProfile, silence_s: float = 0.0, noise: float = 0.0
    ) -> Job[list[list[Token]]]:
        hypotheses, silence = [], round(silence_s * MODEL_SAMPLE_RATE)
        spans = [Span(window.start_s, window.end_s) for window in windows]
        for batch in in_batches(spans, lambda span: span.duration_s, self.batch_s):
            waves = [np.pad(self.pcm.read(span), silence) for span in batch]
            waves = [_with_noise(wave, noise) for wave in waves] if noise else waves
            transcripts = yield from infer(transcribe, waves, self.asr, self.compute, self.recording.language)
            for (start_s, end_s), words in zip(batch, transcripts, strict=True):
                tokens = from_words(words)
                for token in tokens:
                    token.start_s = min(start_s - silence_s + token.start_s, end_s + silence_s)
                    token.end_s = min(start_s - silence_s + token.end_s, end_s + silence_s)
                hypotheses.append(drop_guesses(tokens, profile))
                self.report_progress(end_s)
        return hypotheses

    def _score_texts(
        self, queries: list[tuple[Span, list[str]]], silence_s: float = 0.0
    ) -> Job[list[list[float]]]:
        scores, after = [], (0, round(silence_s * MODEL_SAMPLE_RATE))
        for batch in in_batches(queries, lambda query: query[0].duration_s, self.batch_s):
            items = [(np.pad(self.pcm.read(span), after), texts) for span, texts in batch]
            scores += yield from infer(score_texts, items, self.asr, self.compute, self.recording.language)
        return scores

    def _retry_skipped(self, words: list[Token], profile: LevelProfile) -> Job[list[Token]]:
        """Parakeet drops whole stretches of a long window that it transcribes well on their own."""
        middles_s = sorted(word.middle_s for word in words)
        skips = merge_spans(skipped_speech(words, profile), _RETRY_GAP_S, barriers_s=middles_s)
        plans = [plan_windows(profile, [skip], _SKIPPED_SILENCE_S, _LONGEST_RETRY_S) for skip in skips]
        windows = [window for plan in plans for window in plan]
        hypotheses = iter((yield from self._transcribe(windows, profile, 0.0 if words else _RETRY_SILENCE_S)))
        merged: list[Token] = []
        waiting = deque(words)
        for (start_s, end_s), plan in zip(skips, plans, strict=True):
            found = stitch(plan, [next(hypotheses) for _ in plan])
            while waiting and waiting[0].middle_s < start_s:
                merged.append(waiting.popleft())
            # The window's margins reach into the words on either side.
            known = [*merged[-1:], *([waiting[0]] if waiting else [])]
            found = [word for word in found if start_s - 0.25 <= word.middle_s <= end_s + 0.25]
            found = [word for word in found if not any(_same_word(word, other) for other in known)]
            if end_s - start_s < _SHORTEST_PHRASE_S:
                # On its own, any short sound comes back as "Yeah."
                found = [word for word in found if is_filler(word)]
                for word in found:
                    word.text = word.text.rstrip(".")
            if not is_unsure(found, _RETRY_CONFIDENCE):
                merged += drop_hallucinations(found, profile)
        return [*merged, *waiting]

    def _name_speakers(self, tokens: list[Token], chunks: list[EmbeddedChunk]) -> Diarization:
        """Returns the diarization, or an empty one where the speakers were supplied."""
        recording, names = self.recording, [token.speaker for token in tokens]
        if recording.turns:
            assign_turns(tokens, recording.turns, given=True)
        elif recording.speaker:
            for token in tokens:
                token.speaker = recording.speaker
        elif any(names) and (not chunks or all(t.speaker or t.rejected for t in tokens)):
            carry_speakers(tokens)
        else:
            count = recording.speaker_count or self.speakers.count
            diarization = diarize(chunks, self.speakers.caution, count, utterances(tokens))
            assign_turns(tokens, diarization.turns, given=False)
            keep_sentences_whole(tokens)
            restore_names(tokens, names)
            return diarization
        return Diarization()

    def _recheck(
        self, rows: list[Sentence], tokens: list[Token], profile: LevelProfile
    ) -> Job[list[Sentence]]:
        """Real words are heard again under faint noise, and made-up ones change."""
        unsure_s = sorted(token.middle_s for token in tokens if is_unsure([token], _RECHECK_WORD_CONFIDENCE))
        chosen = [index for index, row in enumerate(rows) if self._wants_recheck(row, unsure_s)]
        cuts = [AsrWindow(*rows[index].cut) for index in chosen]
        hypotheses = yield from self._transcribe(cuts, profile, _RECHECK_SILENCE_S, _RECHECK_NOISE)
        for index, heard in zip(chosen, hypotheses, strict=True):
            rate = word_error_rate(rows[index].text, join(heard), self.recording.language)
            rows[index] = replace(rows[index], recheck_wer=rate)
        return rows

    def _wants_recheck(self, row: Sentence, unsure_s: Sequence[float]) -> bool:
        if row.rejected or self.settings.recheck == "none":
            return False
        # A supplied transcript is a second opinion already. A missing confidence counts as a low one.
        has_unsure_word = bisect(unsure_s, row.start_s) < bisect(unsure_s, row.end_s)
        is_doubtful = has_unsure_word or (row.confidence or 0.0) < _RECHECK_CONFIDENCE
        return (is_doubtful and row.transcript_wer is None) or self.settings.recheck == "all"


def _with_noise(wave: Wave, level: float) -> Wave:
    noise = np.random.default_rng(0).standard_normal(len(wave), np.float32)
    return np.asarray(wave + level * wave.std() * noise, np.float32)


def _reject_unintelligible(words: Sequence[Token], recording: Recording) -> None:
    """In a language it lacks, the ASR is unsure throughout, yet sure enough of the odd phrase to pass."""
    supplied = recording.text or recording.words
    if not supplied and len(words) >= 8 and is_unsure(words, _INTELLIGIBLE_CONFIDENCE):
        for word in words:
            word.rejected = RejectionReason.UNINTELLIGIBLE


def _same_word(one: Token, other: Token) -> bool:
    if other.start_s <= one.middle_s <= other.end_s:
        return True
    return spoken_form(one.text) == spoken_form(other.text) and abs(one.middle_s - other.middle_s) < 0.4
