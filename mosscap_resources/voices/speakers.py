"""Who speaks when."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mosscap_resources.compute import thread_count
from mosscap_resources.hub import is_local, model_identity
from mosscap_resources.keys import digest
from mosscap_resources.records import Span, Turn, Wave
from mosscap_resources.section import ComputeSettings
from mosscap_resources.voices import segmentation
from mosscap_resources.voices.clustering import cluster, doubtful_gaps
from mosscap_resources.voices.phrases import FrameRange, find_phrases
from mosscap_resources.voices.pieces import find_pieces
from mosscap_resources.voices.samples import Sample, evidence_of, samples_of, with_words
from mosscap_resources.voices.settings import SpeakerSettings
from mosscap_resources.voices.spectrum import frame_time
from mosscap_resources.voices.voiceprint import load_voiceprinter, prepare_voiceprint, voiceprint_identity

SPEAKERS_VERSION = 5
LONGEST_PAUSE_IN_TURN_S = 1.0
INTERRUPTER_WITHIN_PIECES = 60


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


def listen(blocks: Iterable[Wave], settings: SpeakerSettings, compute: ComputeSettings) -> list[Sample]:
    """With detection off there are none, and `blocks` is not read."""
    if not settings.detect:
        return []
    phrases = find_phrases(segmentation.segment(blocks, settings.model, thread_count(compute)))
    return list(samples_of(find_pieces(phrases), load_voiceprinter(settings, compute)))


def find_voices(
    samples: Sequence[Sample], caution: float = 0, count: int = 0, words: Sequence[Span] | None = None
) -> Voices:
    """Given the times of the `words`, a laugh or a noise between them is nobody."""
    samples = samples if words is None else with_words(samples, words)
    if not samples:
        return Voices()
    evidence = evidence_of(samples)
    shares = cluster(evidence, caution, count)
    pieces, voices = [sample.piece for sample in samples], shares.argmax(axis=1).tolist()
    spoken = [((piece.start, piece.end), voice) for piece, voice in zip(pieces, voices, strict=True)]
    names = {voice: f"voice-{number}" for number, voice in enumerate(dict.fromkeys(voices), 1)}
    doubts = []
    if count != 1:
        for number, piece in enumerate(pieces):
            spoken += [(frames, _interrupter(voices, number)) for frames in piece.overlaps]
        for gap in np.flatnonzero(doubtful_gaps(evidence, shares, caution)):
            doubts.append(Span(frame_time(pieces[gap].end), frame_time(pieces[gap + 1].start)))
    # Evened out, or the few widest dimensions, such as gender, would decide every match.
    sums = evidence.pooled(shares)[0] / np.sqrt(evidence.between + 1)
    lengths = np.linalg.norm(sums, axis=1)
    prints = {
        name: (sums[voice] / lengths[voice]).tolist() for voice, name in names.items() if lengths[voice]
    }
    return Voices(_turns(spoken, names), doubts, prints)


def _interrupter(voices: Sequence[int], number: int) -> int:
    """The second voice over a piece: the nearest other one, else one that is never heard alone."""
    for distance in range(1, INTERRUPTER_WITHIN_PIECES):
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
