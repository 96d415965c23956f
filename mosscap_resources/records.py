"""The records that pass between stages. Times are seconds from the start of the recording."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

MODEL_SAMPLE_RATE = 16_000
DECODER_VERSION = 2
"""Raise it when a file would give other samples, so that it is inspected and cut again."""

Wave = NDArray[np.float32]
"""Mono samples between -1 and 1, at MODEL_SAMPLE_RATE unless a rate comes with them."""
Floats = NDArray[np.float32]


FileStamp = tuple[int | None, int | None]
"""A file's size and modification time in nanoseconds. None for a file that cannot be reached."""
_SPAN_IN_ID = re.compile(r"[^-]+-(\d+)-(\d+)(-\d+)?")


class Span(NamedTuple):
    """A stretch of time."""

    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True, slots=True)
class AudioRef:
    """Where a recording's bytes are. With a span, the recording starts at `start_s` of the file."""

    path: str
    member_offset: int | None = None
    """For a tar member: where its data starts in the uncompressed archive. In Parquet: the row's number."""
    member_size: int | None = None
    start_s: float | None = None
    end_s: float | None = None


@dataclass(frozen=True, slots=True)
class AudioInfo:
    """What decoding a whole recording showed."""

    duration_s: float
    sample_rate: int
    mix: tuple[float, ...]
    """Each channel's weight in the mono mix."""
    truncated: bool
    bandwidth_hz: int | None = None
    """The highest frequency with sound in it, whatever the sample rate."""
    fingerprint: bytes | None = None
    """Much the same in every copy of this take."""
    sound_id: str | None = None
    """A hash of the samples, which tags and lossless formats leave alone."""


@dataclass(frozen=True, slots=True)
class Word:
    """A word with its punctuation. Only supplied words may lack times."""

    text: str
    start_s: float | None
    end_s: float | None
    confidence: float | None = None
    speaker: str | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """One speaker talking. Where turns overlap, so does the speech."""

    start_s: float
    end_s: float
    speaker: str


@dataclass(frozen=True, slots=True)
class Cue:
    """One subtitle. Its times are rough, and it may break in mid-sentence."""

    start_s: float
    end_s: float
    text: str
    speaker: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """One input as found, with whatever the user said about it."""

    source: str
    """The name shown to users: a path, `shard.tar#member`, or a path with its span."""
    audio: AudioRef
    content_id: str
    """A hash of the file's or member's bytes."""
    language: str | None = None
    text: str | None = None
    words: tuple[Word, ...] | None = None
    turns: tuple[Turn, ...] | None = None
    speaker: str | None = None
    gender: str | None = None
    """`female`, `male`, or the user's own word."""
    age: str | None = None
    """Years as digits, or the user's own words."""
    domain: str | None = None
    scene: str | None = None
    persona: str | None = None
    supplied_emotion: str | None = None
    """As the user wrote it, like the next two. Only the lexicon tells what it means."""
    supplied_intensity: str | None = None
    supplied_caption: str | None = None
    speaker_count: int | None = None
    cues: tuple[Cue, ...] | None = None
    other_texts: tuple[str, ...] | None = None
    channel: int | None = None
    """Counted from 0. None is a mix of all."""
    text_from: str | None = None
    """Where the user gave it, as the report words it; None if nowhere. Likewise the next three."""
    speaker_from: str | None = None
    language_from: str | None = None
    labels_from: str | None = None


@dataclass(frozen=True, slots=True)
class Recording:
    """A readable input, as the stages and the review page work on it."""

    recording_id: str
    audio: AudioRef
    info: AudioInfo
    language: str
    """Empty while it is still to be detected."""
    text: str | None = None
    words: tuple[Word, ...] | None = None
    turns: tuple[Turn, ...] | None = None
    speaker: str | None = None
    speaker_count: int | None = None
    cues: tuple[Cue, ...] | None = None
    """By start. With cues, `text` is their texts joined by line breaks."""
    other_texts: tuple[str, ...] | None = None
    """Alternatives to `text`, which alone has `words` and `cues`. The best match to the speech is used."""
    source: str = ""
    content_id: str = ""
    file_stamp: FileStamp = (None, None)
    """As the file was when it was listed."""


def sentence_id_of(recording_id: str, span: Span) -> str:
    """The span is part of the id, so that a correction can never apply to other audio."""
    return f"{recording_id}-{span.start_s * 1000:08.0f}-{span.end_s * 1000:08.0f}"


def recording_id_in(sentence_id: str) -> str:
    return sentence_id.partition("-")[0]


def span_in(sentence_id: str) -> Span | None:
    times = _SPAN_IN_ID.fullmatch(sentence_id)
    return Span(int(times[1]) / 1000, int(times[2]) / 1000) if times else None
