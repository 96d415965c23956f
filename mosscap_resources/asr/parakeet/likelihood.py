"""The likelihood of a given text under a TDT model: the forward algorithm, with beam pruning."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mosscap_resources.records import Floats

_BEAM = math.exp(-35)
_FRAMES_AT_ONCE = 8


class Transducer(NamedTuple):
    """The networks that follow the encoder, for one wave."""

    frames: int
    joint: Callable[[tuple[int, ...], slice], Sequence[Floats]]
    """The probabilities of the next token and of each duration, after these tokens and at these frames."""
    blank: int
    durations: Sequence[int]


def log_likelihoods(model: Transducer, sequences: Sequence[Sequence[int]]) -> list[float]:
    """Each is summed over all alignments. Sequences that begin alike share that work."""
    start = np.zeros(model.frames + max(model.durations))
    start[0] = 1
    forward = {tuple[int, ...](): (start, 0.0)}
    totals = []
    for sequence in map(tuple, sequences):
        for count, token in enumerate(sequence):
            if sequence[: count + 1] not in forward:
                alpha, log_scale = forward[sequence[:count]]
                _, emitted = _step(model, sequence[:count], token, alpha)
                scale = max(emitted.max(), 1e-300)
                forward[sequence[: count + 1]] = emitted / scale, log_scale + math.log(scale)
        alpha, log_scale = forward[sequence]
        ended, _ = _step(model, sequence, model.blank, alpha, beam=0)
        totals.append(log_scale + math.log(max(ended[model.frames :].sum(), 1e-300)))
    return totals


def _step(
    model: Transducer, tokens: tuple[int, ...], token: int, alpha: np.ndarray, beam: float = _BEAM
) -> tuple[np.ndarray, np.ndarray]:
    """The probability of reaching each frame after `tokens`: by blanks alone, and with `token` added."""
    alpha, emitted, durations = alpha.copy(), np.zeros_like(alpha), np.array(model.durations)
    stop = 0
    while len(alive := np.flatnonzero(alpha[stop : model.frames] > beam)):
        first = stop + int(alive[0])
        stop = min(first + _FRAMES_AT_ONCE, model.frames)
        for frame, next_token, duration in zip(
            range(first, stop), *model.joint(tokens, slice(first, stop)), strict=True
        ):
            moved = alpha[frame] * duration.astype(float)
            emitted[frame + durations] += moved * next_token[token]
            # A blank must move on.
            alpha[frame + durations] += moved * next_token[model.blank] * (durations > 0)
    return alpha, emitted
