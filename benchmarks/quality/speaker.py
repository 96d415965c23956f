"""How often clips hold one speaker, and how often one speaker stays whole.

Usage: python benchmarks/speaker_quality.py DATA_FOLDER [PART...]
"""

import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.quality import speaker_cases as cases
from benchmarks.quality.speaker_cases import Case, Take
from mosscap_resources.diarization.diarizer import Diarization, diarize, embed_speech
from mosscap_resources.diarization.linking import link_speakers
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Turn

Line = tuple[str, str, str]
Clip = list[Turn]
SEED = 100
CLIP_S = 30
STRAY_S = 0.3
"""Less of a voice than this is the roughness of an edge."""


def report(data: Path) -> list[Line]:
    """(what, measured, bar) for each figure."""
    takes = cases.read_takes(data)
    return [line for part in PARTS for line in part(takes)]


def conversations(takes: list[Take]) -> list[Line]:
    """The spliced takes stand in for sentences, so no ASR runs."""
    actors, emodb = cases.actors(takes, "test"), corpus(takes, "emodb")
    readers = corpus(takes, "ljspeech", "fleurs", "thorsten", "mfa")
    sets = {
        "CREMA-D, same gender": cases.dialogues(actors, 24, SEED),
        "CREMA-D, same gender, neutral": cases.dialogues(neutral(actors), 24, SEED),
        "CREMA-D, man and woman": cases.dialogues(actors, 6, SEED, same_gender=False),
        "CREMA-D, same gender, 8 kHz": map(cases.at_8_khz, cases.dialogues(actors, 10, SEED)),
        "speechocean, same gender": cases.dialogues(cases.readers(takes, "speechocean", "test"), 12, SEED),
        "LibriSpeech, same gender": cases.dialogues(cases.readers(takes, "librispeech", "test"), 4, SEED),
        "EmoDB, same gender": cases.dialogues(emodb, 12, SEED),
        "EmoDB, same gender, neutral": cases.dialogues(neutral(emodb), 8, SEED),
        "readers": cases.panels(readers, 8, SEED),
        "Emolia": cases.panels(corpus(takes, "emolia")[1::2], 6, SEED),
    }
    lines, everything, pairs = [], [], Counter[tuple[bool, bool]]()
    unbroken: dict[bool, list[bool]] = {True: [], False: []}
    for name, group in sets.items():
        pure = []
        for case in group:
            turns, doubts = (voices := voices_of(case)).turns, voices.doubts
            sentences = labelled(case.truth, turns)
            for take in case.truth:
                unbroken[take.end_s - take.start_s < 5].append(len(voices_in(take, turns)) <= 1)
            pure += [is_pure(clip, case) for clip in clips_of(sentences, doubts)]
            pairs.update(
                (one.speaker == other.speaker, voices_in(one, case.truth) == voices_in(other, case.truth))
                for one, other in combinations(sentences, 2)
            )
        lines.append((f"Clips with one speaker: {name}", share(pure), ""))
        everything += pure
    linked = pairs[True, True]
    return [
        ("Clips with one speaker: all spliced conversations", share(everything), ">= 95%"),
        *lines,
        ("Takes under 5 s with no false change inside", share(unbroken[True]), ""),
        ("Longer takes with no false change inside", share(unbroken[False]), ""),
        ("Sentence pairs with one label that are one speaker", ratio(linked, pairs[True, False]), ""),
        ("Sentence pairs by one speaker that have one label", ratio(linked, pairs[False, True]), ""),
    ]


def one_speaker(takes: list[Take]) -> list[Line]:
    rng = np.random.default_rng(SEED)
    actors = cases.actors(takes, "test") + corpus(takes, "emodb")
    sets = {
        "LibriVox, mfa, LJSpeech joined": [
            *map(cases.alone, corpus(takes, "librivox", "mfa")),
            cases.splice(corpus(takes, "ljspeech"), rng, trim=False),
        ],
        "LibriVox, played ten times": (
            cases.splice([take] * 10, rng, trim=False) for take in corpus(takes, "librivox")
        ),
        "Emolia clips": map(cases.alone, corpus(takes, "emolia")[1::2]),
        "Thorsten in eight styles, a whisper among them": cases.monologues(
            [take for take in corpus(takes, "thorsten") if take.emotion], SEED
        ),
        "an actor, neutral": cases.monologues(neutral(actors), SEED),
        "an actor, changing emotion": cases.monologues(actors, SEED),
    }
    lines = []
    for name, group in sets.items():
        found = [speech_by_label(turns_in(case)) for case in group]
        total = sum(sum(seconds.values()) for seconds in found)
        main = sum(max(seconds.values(), default=0) for seconds in found) / total
        whole = share([len(seconds) == 1 for seconds in found])
        lines.append((f"Recordings with one label: {name}", f"{whole}; {main:.0%} under the main label", ""))
    return lines


def overlap(takes: list[Take]) -> list[Line]:
    actors = cases.actors(takes, "test") + corpus(takes, "emodb")
    lines = []
    for name, speakers, early_s in (
        ("actors", actors, 1),
        ("readers", corpus(takes, "ljspeech", "fleurs"), 3),
    ):
        found = [has_overlap(turns_in(case)) for case in cases.interruptions(speakers, 30, SEED, early_s)]
        lines.append((f"Overlaps found: {name}, {early_s} s", share(found), ""))
    sets = {
        "acted, shouted or whispered": map(cases.alone, actors[1::2] + corpus(takes, "thorsten")),
        "with reverberation": (cases.alone(take, reverb_s=0.7) for take in actors[3::8]),
    }
    for name, group in sets.items():
        heard = [len(speech_by_label(turns_in(case))) > 1 for case in group]
        lines.append((f"Single sentences with a false overlap or second voice: {name}", share(heard), ""))
    return lines


def speed(takes: list[Take]) -> list[Line]:
    lines = []
    for name, group in (("long", corpus(takes, "librivox")), ("2-3 s", corpus(takes, "emodb")[:60])):
        heard = [cases.alone(take) for take in group]
        turns_in(heard[0])
        started = time.perf_counter()
        for case in heard:
            turns_in(case)
        minutes = sum(len(case.wave) for case in heard) / MODEL_SAMPLE_RATE / 60
        per_minute = (time.perf_counter() - started) / minutes
        lines.append((f"Seconds per minute of audio, {name} recordings", f"{per_minute:.2f}", "about 0.5"))
    return lines


def meetings(takes: list[Take]) -> list[Line]:
    errors = {}
    for take in corpus(takes, "ami"):
        case = cases.meeting(take)
        errors[take.path.stem] = diarisation_errors(turns_in(case), case.truth)
    unseen = [each for name, each in errors.items() if name not in cases.TUNED_MEETINGS]
    lines = []
    for name, group in (("unseen", unseen), ("all", list(errors.values()))):
        missed, false, confused, spoken = np.sum(group, axis=0)
        parts = f"missed {missed / spoken:.1%}, false {false / spoken:.1%}, confused {confused / spoken:.1%}"
        rate = (missed + false + confused) / spoken
        lines.append((f"Diarisation error rate: {len(group)} meetings, {name}", f"{rate:.1%}: {parts}", ""))
    return lines


def diarisation_errors(turns: Sequence[Turn], truth: Sequence[Turn]) -> tuple[int, int, int, int]:
    """Missed, false, confused and true speech in 10 ms frames, with no collar and with the overlaps."""
    times = np.arange(0.005, max(turn.end_s for turn in [*turns, *truth]), 0.01)

    def activity(spoken: Sequence[Turn]) -> np.ndarray:
        names = sorted({turn.speaker for turn in spoken})
        active = np.zeros((len(names), len(times)), int)
        for turn in spoken:
            active[names.index(turn.speaker), (turn.start_s <= times) & (times < turn.end_s)] = 1
        return active

    found, true = activity(turns), activity(truth)
    shared = found @ true.T
    right = shared[linear_sum_assignment(-shared)].sum()
    both = np.minimum(found.sum(axis=0), true.sum(axis=0)).sum()
    return true.sum() - both, found.sum() - both, both - right, true.sum()


def across_recordings(takes: list[Take]) -> list[Line]:
    """Each speaker's takes make two recordings, and all of a corpus's are matched together."""
    lines = []
    for name, own in (
        ("LibriSpeech", cases.readers(takes, "librispeech", "test")),
        ("speechocean", cases.readers(takes, "speechocean", "test")),
        ("actors, changing emotion", cases.actors(takes, "test") + corpus(takes, "emodb")),
    ):
        rng, prints = np.random.default_rng(SEED), []
        for said in cases.by_speaker(own):
            said = sorted(said[:: max(1, len(said) // 12)], key=lambda take: take.path)
            for half in (said[: len(said) // 2], said[len(said) // 2 :]):
                voices = voices_of(cases.splice(half, rng, trim=False))
                seconds = speech_by_label(voices.turns)
                prints.append(voices.prints[max(seconds, key=seconds.__getitem__)])
        people = link_speakers(np.array(prints))
        found = [one == other for one, other in zip(people[::2], people[1::2], strict=True)]
        measured = f"{share(found)}; {len(set(people))} people found"
        lines.append((f"Speakers matched across two recordings: {name}", measured, ""))
    return lines


PARTS = (conversations, one_speaker, overlap, meetings, across_recordings, speed)


def voices_of(case: Case) -> Diarization:
    return diarize(embed_speech([case.wave], SpeakerSettings(), ComputeSettings()))


def turns_in(case: Case) -> list[Turn]:
    return voices_of(case).turns


def labelled(sentences: Sequence[Turn], turns: Sequence[Turn]) -> list[Turn]:
    """Each sentence with the label that covers most of it."""
    return [
        replace(sentence, speaker=max(seconds, key=seconds.__getitem__, default="unheard"))
        for sentence in sentences
        for seconds in [speech_by_label(turns, sentence.start_s, sentence.end_s)]
    ]


def clips_of(sentences: Sequence[Turn], doubts: Sequence[Span]) -> list[Clip]:
    clips = [[sentences[0]]]
    for before, sentence in pairwise(sentences):
        in_doubt = any(
            gap.start_s < sentence.start_s + STRAY_S and gap.end_s > before.end_s - STRAY_S for gap in doubts
        )
        if in_doubt or sentence.speaker != before.speaker or sentence.end_s > clips[-1][0].start_s + CLIP_S:
            clips.append([])
        clips[-1].append(sentence)
    return clips


def speech_by_label(turns: Sequence[Turn], start_s: float = 0, end_s: float = np.inf) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for turn in turns:
        if (shared := min(turn.end_s, end_s) - max(turn.start_s, start_s)) > 0:
            seconds[turn.speaker] = seconds.get(turn.speaker, 0) + shared
    return seconds


def voices_in(span: Turn, truth: Sequence[Turn]) -> set[str]:
    return {
        name for name, heard in speech_by_label(truth, span.start_s, span.end_s).items() if heard > STRAY_S
    }


def is_pure(clip: Clip, case: Case) -> bool:
    return len(voices_in(replace(clip[0], end_s=clip[-1].end_s), case.truth)) <= 1


def has_overlap(turns: Sequence[Turn]) -> bool:
    return any(one.end_s > other.start_s for one, other in combinations(turns, 2))


def corpus(takes: list[Take], *names: str) -> list[Take]:
    return [take for take in takes if take.corpus in names]


def neutral(takes: list[Take]) -> list[Take]:
    return [take for take in takes if take.emotion == "neutral"]


def share(flags: Sequence[bool]) -> str:
    return ratio(sum(flags), len(flags) - sum(flags))


def ratio(yes: int, no: int) -> str:
    return f"{yes / max(yes + no, 1):.1%} ({yes} of {yes + no})"


def print_parts(parts: Sequence[Callable]) -> None:
    """Those that the command line names after DATA, or all."""
    every_take = cases.read_takes(Path(sys.argv[1]))
    for chosen in parts:
        if chosen.__name__ in (sys.argv[2:] or [chosen.__name__]):
            for figure in chosen(every_take):
                print(*figure, sep="\t", flush=True)


if __name__ == "__main__":
    print_parts(PARTS)
