"""Who speaks when."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise

import numpy as np

from mosscap_resources.compute import thread_count
from mosscap_resources.hub import is_local, model_identity
from mosscap_resources.keys import digest
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Turn, Wave
from mosscap_resources.section import ComputeSettings
from mosscap_resources.voices import segmentation
from mosscap_resources.voices.clustering import Evidence, cluster, doubtful_gaps
from mosscap_resources.voices.phrases import FrameRange, Phrase, find_phrases
from mosscap_resources.voices.pieces import agreement, find_pieces
from mosscap_resources.voices.settings import SpeakerSettings
from mosscap_resources.voices.spectrum import FRAME_S, SPECTRA, frame_time
from mosscap_resources.voices.voiceprint import (
    Voiceprinter,
    load_voiceprinter,
    prepare_voiceprint,
    voiceprint_identity,
)

SPEAKERS_VERSION = 3
LONGEST_PAUSE_IN_TURN_S = 1.0
SHORTEST_HEARD_S = 0.3
PIECES_AT_ONCE = 64


@dataclass(frozen=True)
class Voices:
    turns: list[Turn] = field(default_factory=list)
    """By start time, labelled voice-1, voice-2... Where they overlap, so does the speech."""
    doubts: list[Span] = field(default_factory=list)
    """The gaps at which the voice may change, even if the label does not."""
    prints: dict[str, list[float]] = field(default_factory=dict)
    """A unit vector for each label, by which other recordings' voices are matched."""


def speakers_identity(settings: SpeakerSettings, compute: ComputeSettings) -> str:
    """A key for everything that decides the turns. Needs no network and loads no model."""
    if not settings.detect:
        return digest("one voice")
    name = f"{settings.model}/{segmentation.MODEL_FILE}" if is_local(settings.model) else settings.model
    model = model_identity(name, segmentation.revision_of(settings.model))
    voiceprint = voiceprint_identity(settings, compute)
    return digest(SPEAKERS_VERSION, model, voiceprint, settings.caution, settings.count)


def prepare_speakers(settings: SpeakerSettings) -> None:
    if settings.detect:
        segmentation.model_path(settings.model)
        prepare_voiceprint(settings)


def find_voices(
    blocks: Iterable[Wave], settings: SpeakerSettings, compute: ComputeSettings, count: int | None = None
) -> Voices:
    """`count` is this recording's own number of speakers. With detection off, `blocks` is not read."""
    if not settings.detect:
        return Voices()
    phrases = find_phrases(segmentation.segment(blocks, settings.model, thread_count(compute)))
    return voices_of(phrases, load_voiceprinter(settings, compute), settings.caution, count or settings.count)


def voices_of(phrases: Iterable[Phrase], printer: Voiceprinter, caution: float = 0, count: int = 0) -> Voices:
    pieces, evidence = gather(find_pieces(phrases), printer)
    if not pieces:
        return Voices()
    shares = cluster(evidence, caution, count)
    voices = shares.argmax(axis=1).tolist()
    spoken = [((piece.start, piece.end), voice) for piece, voice in zip(pieces, voices, strict=True)]
    names = {voice: f"voice-{number}" for number, voice in enumerate(dict.fromkeys(voices), 1)}
    for number, piece in enumerate(pieces if count != 1 else []):
        spoken += [(frames, _interrupter(voices, number)) for frames in piece.overlaps]
    doubtful = doubtful_gaps(evidence, shares, caution) & (count != 1)
    sums, _ = evidence.pooled(shares)
    # Evened out, or the few widest dimensions, such as gender, would decide every match.
    prints = sums / np.sqrt(printer.between + 1)
    return Voices(
        _turns(spoken, names),
        [
            Span(frame_time(pieces[gap].end), frame_time(pieces[gap + 1].start))
            for gap in doubtful.nonzero()[0]
        ],
        {
            name: (prints[voice] / np.linalg.norm(prints[voice])).tolist()
            for voice, name in names.items()
            if prints[voice].any()
        },
    )


def gather(stream: Iterable[Phrase], printer: Voiceprinter) -> tuple[list[Phrase], Evidence]:
    """The pieces, less their audio, which is held only until it has a voiceprint."""
    stream, pieces, seconds, vectors = iter(stream), [], [], [np.zeros((0, len(printer.between)))]
    while batch := list(islice(stream, PIECES_AT_ONCE)):
        waves = [piece.spectra["samples"].ravel() for piece in batch]
        lengths = np.array([len(wave) / MODEL_SAMPLE_RATE for wave in waves])
        heard = lengths >= SHORTEST_HEARD_S
        vectors.append(np.zeros((len(batch), len(printer.between))))
        if heard.any():
            vectors[-1][heard] = printer.embed([waves[index] for index in np.flatnonzero(heard)])
        seconds += list(lengths * heard)
        pieces += [replace(piece, spectra=np.empty(0, SPECTRA)) for piece in batch]
    pauses = [0, *((right.start - left.end) * FRAME_S for left, right in pairwise(pieces))]
    agreed = [None, *(agreement(left.heard_as, right.heard_as) for left, right in pairwise(pieces))]
    odds = [0 if share is None else math.log((share + 0.01) / (1.01 - share)) for share in agreed]
    columns = (np.array(column, float) for column in (seconds, pauses, odds))
    return pieces, Evidence(np.concatenate(vectors), printer.between, *columns)


def _interrupter(voices: Sequence[int], number: int) -> int:
    """The second voice over a piece: the nearest other one, else one that is never heard alone."""
    for distance in range(1, min(len(voices), PIECES_AT_ONCE)):
        for near in (number + distance, number - distance):
            if 0 <= near < len(voices) and voices[near] != voices[number]:
                return voices[near]
    return -1


def _turns(spoken: list[tuple[FrameRange, int]], names: dict[int, str]) -> list[Turn]:
    turns: list[Turn] = []
    for (start, end), voice in sorted(spoken, key=lambda each: each[0][0]):
        name = names.get(voice, f"voice-{len(names) + 1}")
        start_s, end_s = round(frame_time(start), 3), round(frame_time(end), 3)
        if turns and turns[-1].speaker == name and start_s - turns[-1].end_s <= LONGEST_PAUSE_IN_TURN_S:
            turns[-1] = replace(turns[-1], end_s=max(end_s, turns[-1].end_s))
        else:
            turns.append(Turn(start_s, end_s, name))
    return turns
