"""The audio and waveform of a clip or sentence, read from the project's own recordings."""

import io
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import duckdb
import numpy as np
import soundfile

from mosscap_resources.audio.decode import read_for_playback
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Recording, Span, Wave, recording_id_in
from mosscap_resources.store.recordings import is_unchanged, recordings_in
from mosscap_resources.system.files import FileVersion, file_version, local_path
from mosscap_resources.system.hashing import file_digest

PLAYBACK_RATE = 32_000
MAX_PLAYBACK_S = 300
WAVEFORM_WIDTH, WAVEFORM_HEIGHT = 1000, 100


@dataclass(frozen=True)
class Passage:
    """A clip's sentences, or one rejected sentence."""

    sentences: list[dict[str, Any]]
    recording: Recording
    clip: str | None = None
    """The stored clip."""
    left_out: str | None = None
    """The setting that keeps it out of the export."""

    @property
    def span(self) -> tuple[float, float]:
        return self.sentences[0]["cut_start_s"], self.sentences[-1]["cut_end_s"]

    def x(self, seconds: float) -> float:
        start, end = self.span
        return round(WAVEFORM_WIDTH * (seconds - start) / max(end - start, 0.001), 1)

    def audio(self, span: tuple[float, float]) -> Wave:
        start, end = span
        self._check_recording()
        heard = Span(start, min(end, start + MAX_PLAYBACK_S))
        try:
            return read_for_playback(self.recording.audio, self.recording.info.mix, heard, PLAYBACK_RATE)
        except (MosscapError, OSError) as error:
            raise MosscapError(f"{self.recording.source} cannot be played: {error}") from error

    def _check_recording(self) -> None:
        """Other audio must never play under these words."""
        recording, audio = self.recording, self.recording.audio
        if is_unchanged(recording):
            return
        if not local_path(audio.path).exists():
            raise MosscapError(
                f"{recording.source} was moved or deleted since the last run. Put it back, or run again with "
                "its new place among the inputs: it keeps its results and corrections."
            )
        if audio.member_offset is not None or _content_id(file_version(audio.path)) != recording.content_id:
            raise MosscapError(
                f"{recording.source} has changed since the last run, so it is not played under the old "
                "words. Run again to take in the new audio, or put the old file back."
            )

    def outline(self) -> str:
        """The waveform as the points of an SVG polygon."""
        columns = np.array_split(np.abs(self.audio(self.span)), WAVEFORM_WIDTH)
        peaks = np.array([column.max(initial=0) for column in columns])
        middle = WAVEFORM_HEIGHT / 2
        heights = 0.3 + 0.9 * middle * peaks / max(peaks.max(), 1e-6)
        edge = [*enumerate(middle - heights), *reversed(list(enumerate(middle + heights)))]
        return " ".join(f"{x},{y:.1f}" for x, y in edge)


@lru_cache
def _content_id(version: FileVersion) -> str:
    """A file that was only touched or copied is still the same audio."""
    return file_digest(local_path(version[0]))


def passage_of(
    connection: duckdb.DuckDBPyConnection, sentence_id: str, *, alone: bool = False
) -> Passage | None:
    recording_id = recording_id_in(sentence_id)
    query = """
        SELECT *, lag(sentence_id) OVER in_order AS previous, lead(sentence_id) OVER in_order AS next
        FROM sentences WHERE recording_id = ? WINDOW in_order AS (ORDER BY place) ORDER BY place
    """
    rows = connection.sql(query, params=[recording_id]).pl()
    own = rows.filter(sentence_id=sentence_id)
    if own.is_empty():
        return None
    stored: list[str] = []
    if not alone and (clip_id := own["clip_id"][0]):
        own = rows.filter(clip_id=clip_id)
        query = "SELECT start_s, end_s, clip, left_out FROM clips WHERE clip_id = ?"
        [(start_s, end_s, *stored)] = connection.execute(query, [clip_id]).fetchall()
        # A clip may take in a burst that lies outside its sentences' cuts.
        own[0, "cut_start_s"] = min(start_s, own["cut_start_s"][0])
        own[-1, "cut_end_s"] = max(end_s, own["cut_end_s"][-1])
    recording = connection.sql("FROM raw_audio WHERE recording_id = ?", params=[recording_id]).pl()
    return Passage(own.to_dicts(), next(recordings_in(recording)), *stored)


def as_wav(wave: Wave) -> io.BytesIO:
    file = io.BytesIO()
    soundfile.write(file, np.clip(wave, -1, 1), PLAYBACK_RATE, format="WAV", subtype="PCM_16")
    file.seek(0)
    return file
