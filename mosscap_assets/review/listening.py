"""The audio and waveform of a clip or sentence, read from the project's own recordings."""

import io
from dataclasses import dataclass
from typing import Any

import duckdb
import numpy as np
import soundfile

from mosscap_resources.audio.decode import read_spans
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import Wave
from mosscap_resources.store.recordings import audio_ref

PLAYBACK_RATE = 32_000
MAX_PLAYBACK_S = 300
WAVEFORM_WIDTH, WAVEFORM_HEIGHT = 1000, 100


@dataclass(frozen=True)
class Passage:
    """A clip's sentences, or one rejected sentence."""

    sentences: list[dict[str, Any]]
    recording: dict[str, Any]

    @property
    def span(self) -> tuple[float, float]:
        return self.sentences[0]["cut_start_s"], self.sentences[-1]["cut_end_s"]

    def x(self, seconds: float) -> float:
        start, end = self.span
        return round(WAVEFORM_WIDTH * (seconds - start) / max(end - start, 0.001), 1)

    def audio(self, span: tuple[float, float]) -> Wave:
        start, end = span
        spans = [(start, min(end, start + MAX_PLAYBACK_S))]
        try:
            [wave] = read_spans(audio_ref(self.recording), tuple(self.recording["mix"]), spans, PLAYBACK_RATE)
        except (MosscapError, OSError) as error:
            raise MosscapError(f"{self.recording['source']} cannot be played: {error}") from error
        return wave

    def outline(self) -> str:
        """The waveform as the points of an SVG polygon."""
        columns = np.array_split(np.abs(self.audio(self.span)), WAVEFORM_WIDTH)
        peaks = np.array([column.max(initial=0) for column in columns])
        middle = WAVEFORM_HEIGHT / 2
        heights = 0.3 + 0.9 * middle * peaks / max(peaks.max(), 1e-6)
        edge = [*enumerate(middle - heights), *reversed(list(enumerate(middle + heights)))]
        return " ".join(f"{x},{y:.1f}" for x, y in edge)


def passage_of(
    connection: duckdb.DuckDBPyConnection, sentence_id: str, *, alone: bool = False
) -> Passage | None:
    recording_id = sentence_id.partition("-")[0]
    query = """
        SELECT *, lag(sentence_id) OVER in_order AS previous, lead(sentence_id) OVER in_order AS next
        FROM sentences WHERE recording_id = ? WINDOW in_order AS (ORDER BY start_s) ORDER BY start_s
    """
    rows = connection.sql(query, params=[recording_id]).pl()
    own = rows.filter(sentence_id=sentence_id)
    if own.is_empty():
        return None
    if not alone and own["clip_id"][0]:
        own = rows.filter(clip_id=own["clip_id"][0])
        # A clip may open with a burst that lies before its first sentence's cut.
        [(start_s,)] = connection.execute(
            "SELECT start_s FROM clips WHERE clip_id = ?", [own["clip_id"][0]]
        ).fetchall()
        own[0, "cut_start_s"] = min(start_s, own["cut_start_s"][0])
    recording = connection.sql("FROM raw_audio WHERE recording_id = ?", params=[recording_id]).pl()
    return Passage(own.to_dicts(), recording.row(0, named=True))


def as_wav(wave: Wave) -> io.BytesIO:
    file = io.BytesIO()
    soundfile.write(file, np.clip(wave, -1, 1), PLAYBACK_RATE, format="WAV", subtype="PCM_16")
    file.seek(0)
    return file
