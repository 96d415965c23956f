"""Whisper's greedy search, and when each token was said."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from mosscap_resources.asr.whisper.model import DecoderStep, Vocabulary

LOOP_REPEATS = 4
LOOP_TOKENS = 32
"""People do repeat themselves, but hardly one phrase four times running and for this many tokens."""

_SMOOTHING_FRAMES = 7


@dataclass
class Transcript:
    tokens: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)
    attention: list[NDArray[np.float32]] = field(default_factory=list)
    """[alignment heads, frames] for each token, and for the step that ended the search."""
    complete: bool = False
    """False if the search looped or ran out of room."""


def greedy_search(
    step: DecoderStep, count: int, vocabulary: Vocabulary, prompt: list[int]
) -> list[Transcript]:
    transcripts = [Transcript() for _ in range(count)]
    searching = set(range(count))
    tokens = np.tile(np.array(prompt, np.int64), (count, 1))
    suppressed = [token for token in vocabulary.suppressed if token < vocabulary.end]
    room = vocabulary.max_tokens - len(prompt)
    while searching:
        logits, attention = step(tokens)
        logits = logits[:, : vocabulary.end + 1]
        logits[:, suppressed] = -np.inf
        tokens = logits.argmax(1)[:, None].astype(np.int64)
        for row in sorted(searching):
            transcript, token = transcripts[row], int(tokens[row, 0])
            transcript.attention.append(attention[row])
            transcript.complete = token == vocabulary.end
            if transcript.complete or len(transcript.tokens) >= room or is_looping(transcript.tokens):
                searching.remove(row)
            else:
                transcript.tokens.append(token)
                transcript.probabilities.append(float(1 / np.exp(logits[row] - logits[row, token]).sum()))
    return transcripts


def is_looping(tokens: Sequence[int]) -> bool:
    for period in range(1, len(tokens) // LOOP_REPEATS + 1):
        length = max(period * LOOP_REPEATS, LOOP_TOKENS)
        if length <= len(tokens) and tokens[period - length :] == tokens[-length:-period]:
            return True
    return False


def first_frames(attention: Sequence[NDArray[np.float32]], frames: int) -> list[int]:
    """Each step's first frame on the path through the steps and frames that gathers most attention."""
    weights = np.stack([each[:, :frames] for each in attention], axis=1).astype(np.float64)
    weights /= weights.sum(2, keepdims=True) + 1e-30
    weights = (weights - weights.mean(1, keepdims=True)) / (weights.std(1, keepdims=True) + 1e-12)
    padded = np.pad(weights, [(0, 0), (0, 0), (_SMOOTHING_FRAMES // 2,) * 2], mode="edge")
    gains = np.mean(
        [np.median(sliding_window_view(head, _SMOOTHING_FRAMES, 1), 2) for head in padded], axis=0
    )

    # A step's best total at a frame is its running sum plus the best place so far to have entered it.
    best = gains[0].cumsum()
    entries = []
    for row in gains[1:]:
        arriving = np.concatenate([[-np.inf], best[:-1]])
        entry = np.maximum(arriving, best) + row - row.cumsum()
        entries.append((entry, arriving >= best))
        best = np.maximum.accumulate(entry) + row.cumsum()
    starts, last = [], weights.shape[2] - 1
    for entry, diagonal in reversed(entries):
        starts.append(int(entry[: last + 1].argmax()))
        last = starts[-1] - int(diagonal[starts[-1]])
    return [0, *reversed(starts)]
