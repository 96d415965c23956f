"""One row of `alignments`."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Sentence:
    """A stretch of speech by one voice. Speech that cannot be used is a row too, with `rejected` set."""

    start_s: float
    end_s: float
    """With `start_s`: the edges of the speech, measured on the waveform."""
    cut_start_s: float
    cut_end_s: float
    """With `cut_start_s`: where a clip may begin and end, in the silence around the speech."""
    text: str
    speaker: str
    """The given name, or `voice-N` within this recording."""
    pause_after_s: float | None
    """Silence before the next row. None at the end, or when more than silence lies between."""
    clean_cut_after: bool = True
    """False when this runs into the next row with no gap between words to cut in."""
    burst: str | None = None
    """A tag such as `laughs` that a supplied transcript had in this sentence."""
    confidence: float | None = None
    recheck_wer: float | None = None
    """Word error rate of the cut decoded again, if it was."""
    transcript_wer: float | None = None
    """Word error rate between a supplied transcript and the ASR."""
    snr_db: float | None = None
    clipped_share: float | None = None
    syllables_per_s: float | None = None
    rejected: str | None = None
    """A short reason such as `overlap`, `untranscribed` or `truncated`."""
