"""Recordings in, sentences out: runs many aligners side by side and batches what they ask of the ASR."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.alignment.steps import HELD_IN_MEMORY_S, Aligner, Heard, Request, Steps
from mosscap_assets.alignment.tokens import from_words
from mosscap_resources.asr.registry import AsrSettings, load_recognizer
from mosscap_resources.compute import batch_seconds
from mosscap_resources.errors import BadRecording
from mosscap_resources.records import Recording, Span, Wave, Word
from mosscap_resources.section import ComputeSettings
from mosscap_resources.voices.settings import SpeakerSettings

# What a bug in handling one odd recording raises. Anything else, such as a lost GPU, stops the run.
_ONE_RECORDING_ERRORS = (ArithmeticError, LookupError, ValueError)

Result = list[Sentence] | BadRecording
Transcribe = Callable[[Sequence[Wave]], list[list[Word]]]


def align(
    recordings: Sequence[Recording],
    alignment: AlignmentSettings,
    asr: AsrSettings,
    speakers: SpeakerSettings,
    compute: ComputeSettings,
    advance: Callable[[float], None],
) -> Iterator[tuple[str, Result]]:
    """Each recording's id with its rows or its failure, in order. All recordings are in one language.

    `advance` is told of seconds done; they add up to the recordings' length.
    """

    def transcribe(waves: Sequence[Wave]) -> list[list[Word]]:
        language = recordings[0].language
        return load_recognizer(asr, compute, language).transcribe(waves, language)

    pool_s = batch_seconds(compute)
    for group in _groups(recordings, max(HELD_IN_MEMORY_S, 2 * pool_s)):
        runs = [
            _Run(recording, Aligner(recording, alignment, asr, speakers, compute).steps(), advance)
            for recording in group
        ]
        for run in runs:
            run.resume()
        while waiting := [run for run in runs if run.result is None]:
            for pool in _pools(waiting, pool_s):
                _hear(pool, transcribe)
            for run in waiting:
                run.resume()
        for run in runs:
            run.reach(run.recording.info.duration_s)
            yield run.recording.recording_id, run.result or []


@dataclass
class _Run:
    recording: Recording
    steps: Steps
    advance: Callable[[float], None]
    request: Request | None = None
    heard: Heard = field(default_factory=list)
    result: Result | None = None
    reached_s: float = 0.0

    def resume(self) -> None:
        if self.result is not None:
            return
        with self.failing_alone():
            try:
                self.request = self.steps.send(self.heard) if self.request else next(self.steps)
                self.heard = []
            except StopIteration as finished:
                self.result = finished.value

    def waves(self) -> Iterator[tuple[Span, Wave]]:
        with self.failing_alone():
            if self.request:
                yield from zip(self.request.spans, self.request.waves, strict=True)

    def take(self, span: Span, words: list[Word]) -> None:
        tokens = from_words(words)
        for token in tokens:
            token.start_s, token.end_s = (
                min(span.start_s + time_s, span.end_s) for time_s in (token.start_s, token.end_s)
            )
        self.heard.append(tokens)
        self.reach(span.end_s)

    def reach(self, time_s: float) -> None:
        time_s = min(time_s, self.recording.info.duration_s)
        if time_s > self.reached_s:
            self.advance(time_s - self.reached_s)
            self.reached_s = time_s

    @contextmanager
    def failing_alone(self) -> Iterator[None]:
        try:
            yield
        except BadRecording as error:
            self.result = error.with_traceback(None)
        except _ONE_RECORDING_ERRORS as error:
            logging.getLogger(__name__).debug("Aligning %s failed", self.recording.audio.path, exc_info=True)
            self.result = BadRecording("alignment_failed", f"{type(error).__name__}: {error}")


_Pool = list[tuple[_Run, Span, Wave]]


def _groups(recordings: Sequence[Recording], most_s: float) -> Iterator[list[Recording]]:
    """As many recordings as may be in memory together."""
    group: list[Recording] = []
    total_s = 0.0
    for recording in recordings:
        if group and total_s + recording.info.duration_s > most_s:
            yield group
            group, total_s = [], 0.0
        group.append(recording)
        total_s += recording.info.duration_s
    if group:
        yield group


def _pools(runs: Sequence[_Run], most_s: float) -> Iterator[_Pool]:
    """Windows for one call of the recognizer, which sorts them into batches."""
    pool: _Pool = []
    total_s = 0.0
    for run in runs:
        for span, wave in run.waves():
            pool.append((run, span, wave))
            total_s += span.duration_s
            if total_s >= most_s:
                yield pool
                pool, total_s = [], 0.0
    if pool:
        yield pool


def _hear(pool: _Pool, transcribe: Transcribe) -> None:
    try:
        heard = transcribe([wave for _, _, wave in pool])
    except (BadRecording, *_ONE_RECORDING_ERRORS):
        # One window at a time finds whose fault it was.
        for run, span, wave in pool:
            with run.failing_alone():
                run.take(span, transcribe([wave])[0])
        return
    for (run, span, _), words in zip(pool, heard, strict=True):
        run.take(span, words)
