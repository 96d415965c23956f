"""Where a sentence's words, inner pauses and burst lie in its clip."""

from typing import NamedTuple

import polars as pl

from mosscap_assets.alignment.transcripts.offsets import moved_offsets
from mosscap_assets.captioning.lexicon.wording import StoredSentence


class _Row(NamedTuple):
    start_s: float
    end_s: float
    words_start_s: float
    words_end_s: float
    note_start_s: float | None
    note_end_s: float
    pauses: list[dict] | None
    heard: str


class Timings:
    def __init__(self, sentences: pl.DataFrame, texts: list[str], min_pause_s: float) -> None:
        """`texts` are the sentences' words as they will be written."""
        # Scores that came without audio lack most of these.
        known = sentences.with_columns(
            pl.lit(None).alias(name) for name in _Row._fields if name not in sentences
        ).with_columns(
            words_start_s=pl.coalesce("words_start_s", "start_s"),
            words_end_s=pl.coalesce("words_end_s", "end_s"),
            heard=pl.coalesce("heard", "text"),
        )
        self._rows = list(map(_Row._make, known.select(_Row._fields).iter_rows()))
        self._texts, self._min_pause_s = texts, min_pause_s

    def add_to(self, sentence: StoredSentence, index: int, clip_start_s: float) -> None:
        def span(start_s: float, end_s: float) -> tuple[float, float]:
            return round(start_s - clip_start_s, 2), round(end_s - clip_start_s, 2)

        row = self._rows[index]
        start_s, end_s = row.start_s, row.end_s
        if "burst" in sentence and row.note_start_s is not None:
            sentence["burst_span"] = span(row.note_start_s, row.note_end_s)
            if row.note_end_s <= row.words_start_s:
                start_s = row.words_start_s
            elif row.note_start_s >= row.words_end_s:
                end_s = row.words_end_s
        sentence["span"] = span(start_s, end_s)
        if row.pauses and (placed := self._placed_pauses(row.pauses, row.heard, self._texts[index])):
            sentence["pauses"] = [(offset, round(seconds, 1)) for offset, _, seconds in placed]
            sentence["pause_spans"] = [span(start, start + seconds) for _, start, seconds in placed]

    def _placed_pauses(self, pauses: list[dict], heard: str, text: str) -> list[tuple[int, float, float]]:
        """A pause is left out where a correction changed the words on either side beyond matching."""
        long = [pause for pause in pauses if pause["duration_s"] >= self._min_pause_s - 1e-6]
        offsets = moved_offsets(heard, text, [pause["offset"] for pause in long])
        return [
            (at, each["start_s"], each["duration_s"]) for at, each in zip(offsets, long, strict=True) if at
        ]
