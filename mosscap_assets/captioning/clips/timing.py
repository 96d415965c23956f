"""Where a sentence's words, inner pauses and burst lie in its clip."""

from mosscap_assets.alignment.transcripts.offsets import moved_offsets
from mosscap_assets.captioning.lexicon.wording import StoredSentence
from mosscap_assets.captioning.sentence_table import SentenceRow


def add_times(sentence: StoredSentence, row: SentenceRow, clip_start_s: float, min_pause_s: float) -> None:
    def span(start_s: float, end_s: float) -> tuple[float, float]:
        return round(start_s - clip_start_s, 2), round(end_s - clip_start_s, 2)

    start_s, end_s = row.start_s, row.end_s
    if "burst" in sentence and row.note_start_s is not None and row.note_end_s is not None:
        sentence["burst_span"] = span(row.note_start_s, row.note_end_s)
        if row.note_end_s <= row.words_start_s:
            start_s = row.words_start_s
        elif row.note_start_s >= row.words_end_s:
            end_s = row.words_end_s
    sentence["span"] = span(start_s, end_s)
    if not (pauses := [pause for pause in row.pauses or () if pause["duration_s"] >= min_pause_s - 1e-6]):
        return
    # A pause is left out if a correction changed the words on either side of it beyond matching.
    offsets = moved_offsets(row.original_text, sentence["text"], [pause["offset"] for pause in pauses])
    if placed := [
        (at, each["start_s"], each["duration_s"]) for at, each in zip(offsets, pauses, strict=True) if at
    ]:
        sentence["pauses"] = [(offset, round(seconds, 1)) for offset, _, seconds in placed]
        sentence["pause_spans"] = [span(start, start + seconds) for _, start, seconds in placed]
