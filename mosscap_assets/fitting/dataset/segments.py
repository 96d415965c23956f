"""The segments of a clip that the heads are fitted on, cut the way the pipeline cuts a sentence."""

from collections.abc import Iterator, Sequence
from enum import IntFlag

import numpy as np

from mosscap_assets.fitting.dataset.augmentation import augmented, whispered
from mosscap_assets.fitting.dataset.examples import Example
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Wave

SEGMENTS_VERSION = 1
MARGIN_S = 0.1
SENTENCE_S = (0.7, 8.0)
LONGEST_WHOLE_S = 30.0


class SegmentKind(IntFlag):
    WHOLE = 1
    """It holds all the clip's speech, which is what the labels describe."""
    SENTENCE = 2
    """It is as long as a sentence. A short clip's one segment is both whole and a sentence."""
    AUGMENTED = 4
    WHISPERED = 8


def segments_of(
    example: Example, wave: Wave, speech: Sequence[Span], passes: int, rng: np.random.Generator
) -> Iterator[tuple[SegmentKind, Wave]]:
    """The clip as recorded, then augmented `passes` times, and sometimes as a whisper."""

    def piece(span: Span) -> Wave:
        start, end = (round(s * MODEL_SAMPLE_RATE) for s in (max(0, span[0] - MARGIN_S), span[1] + MARGIN_S))
        return wave[start:end]

    # Voice detection can miss a whisper or a scream, yet every labelled clip holds speech.
    duration_s = len(wave) / MODEL_SAMPLE_RATE
    if sum(end - start for start, end in speech) < 0.2 * min(duration_s, LONGEST_WHOLE_S):
        speech = [Span(0.0, duration_s)]
    whole = Span(speech[0][0], speech[-1][1])
    length_s = whole[1] - whole[0]
    is_short = length_s <= 4

    if length_s <= LONGEST_WHOLE_S:
        yield (SegmentKind.WHOLE | SegmentKind.SENTENCE if is_short else SegmentKind.WHOLE), piece(whole)
    if not is_short:
        yield from ((SegmentKind.SENTENCE, piece(span)) for span in sentence_spans(speech, rng))
    kind = SegmentKind.SENTENCE | SegmentKind.AUGMENTED
    for _ in range(passes):
        for span in [_most_of(whole, rng)] if is_short else sentence_spans(speech, rng):
            yield kind, augmented(piece(span), rng)
    if not example.scores and rng.random() < 0.15 * passes:
        span = whole if is_short else next(sentence_spans(speech, rng), whole)
        yield kind | SegmentKind.WHISPERED, augmented(whispered(piece(span), rng), rng)


def sentence_spans(speech: Sequence[Span], rng: np.random.Generator) -> Iterator[Span]:
    """Cover the speech with spans of random sentence lengths, ending at a pause where one is near."""
    ends = np.array([end for _, end in speech])
    start = speech[0][0]
    while ends[-1] - start > SENTENCE_S[0] / 2:
        length = np.exp(rng.uniform(*np.log(SENTENCE_S)))
        nearest = ends[np.argmin(np.abs(ends - start - length))]
        limit = nearest if 0.6 * length < nearest - start < 1.5 * length else start + length
        end = max(min(stop, limit) for begin, stop in speech if begin < limit)
        if end - start > 0.25:
            yield Span(start, float(end))
        start = next((max(begin, end) for begin, stop in speech if stop > end), ends[-1])


def _most_of(span: Span, rng: np.random.Generator) -> Span:
    spare = (span[1] - span[0]) * max(0.0, rng.uniform(-0.4, 0.4))
    lead = rng.uniform(0, spare)
    return Span(span[0] + lead, span[1] - (spare - lead))
