"""Who speaks when."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from mosscap_resources.compute import thread_count
from mosscap_resources.hub import is_local, model_identity
from mosscap_resources.keys import digest, file_digest
from mosscap_resources.records import Turn, Wave
from mosscap_resources.section import ComputeSettings
from mosscap_resources.voices import segmentation
from mosscap_resources.voices.linking import link_phrases
from mosscap_resources.voices.phrases import FrameRange, Phrase, find_phrases
from mosscap_resources.voices.settings import SpeakerSettings
from mosscap_resources.voices.spectrum import frame_time
from mosscap_resources.voices.voiceprint import PROJECTION_FILE

SPEAKERS_VERSION = 2
LONGEST_PAUSE_IN_TURN_S = 1.0
INTERRUPTER_WITHIN_PHRASES = 2


def speakers_identity(settings: SpeakerSettings) -> str:
    """A key for everything that decides the turns. Needs no network and loads no model."""
    if not settings.detect:
        return digest("one voice")
    name = f"{settings.model}/{segmentation.MODEL_FILE}" if is_local(settings.model) else settings.model
    model = model_identity(name, segmentation.revision_of(settings.model))
    return digest(SPEAKERS_VERSION, model, file_digest(PROJECTION_FILE), settings.caution)


def prepare_speakers(settings: SpeakerSettings) -> None:
    if settings.detect:
        segmentation.model_path(settings.model)


def find_turns(blocks: Iterable[Wave], settings: SpeakerSettings, compute: ComputeSettings) -> list[Turn]:
    """Turns by start time, labelled voice-1, voice-2... Where they overlap, so does the speech.

    With detection off there are none, and `blocks` is not read.
    """
    if not settings.detect:
        return []
    windows = segmentation.segment(blocks, settings.model, thread_count(compute))
    return turns_of(find_phrases(windows), settings.caution)


def turns_of(phrases: Iterable[Phrase], caution: float = 0) -> list[Turn]:
    ranges: list[FrameRange] = []
    overlaps: list[tuple[int, FrameRange]] = []

    def noted() -> Iterator[Phrase]:
        for number, phrase in enumerate(phrases):
            ranges.append((phrase.start, phrase.end))
            overlaps.extend((number, frames) for frames in phrase.overlaps)
            yield phrase

    voice_of = {number: members[0] for members in link_phrases(noted(), caution) for number in members}
    voices = [voice_of[number] for number in range(len(ranges))]
    spoken = list(zip(ranges, voices, strict=True))
    spoken += [(frames, _interrupter(voices, number)) for number, frames in overlaps]
    return _named_turns(spoken)


def _interrupter(voices: Sequence[int], number: int) -> int:
    """The second voice over a phrase: the nearest other one, else one of its own."""
    for distance in range(1, INTERRUPTER_WITHIN_PHRASES + 1):
        for near in (number + distance, number - distance):
            if 0 <= near < len(voices) and voices[near] != voices[number]:
                return voices[near]
    return len(voices) + number


def _named_turns(spoken: list[tuple[FrameRange, int]]) -> list[Turn]:
    names: dict[int, str] = {}
    turns: list[Turn] = []
    for (start, end), voice in sorted(spoken):
        name = names.setdefault(voice, f"voice-{len(names) + 1}")
        start_s, end_s = round(frame_time(start), 3), round(frame_time(end), 3)
        if turns and turns[-1].speaker == name and start_s - turns[-1].end_s <= LONGEST_PAUSE_IN_TURN_S:
            turns[-1] = replace(turns[-1], end_s=max(end_s, turns[-1].end_s))
        else:
            turns.append(Turn(start_s, end_s, name))
    return turns
