"""How often clips hold one speaker, and how often one speaker stays whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from benchmarks.figures import Figures, ratio, share
from benchmarks.quality import speaker_cases as cases
from benchmarks.quality.aligning import CLIENT, COMPUTE
from benchmarks.quality.speaker_cases import SEED, STRAY_S, Case, neutral, speech_by_label, voices_in
from benchmarks.running import timed
from mosscap_assets.fitting.shipped.corpus import all_takes, by_speaker, speaker_split
from mosscap_resources.diarization.diarizer import Diarization, diarize, embed_speech
from mosscap_resources.diarization.linking import link_speakers
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span, Turn

CLIP_S = 30


def conversations(data: Path, scratch: Path) -> Figures:
    """The spliced takes stand in for sentences, so no ASR runs."""
    actors, emodb = cases.unseen_actors(data), all_takes(data, "emodb")
    readers = all_takes(data, "ljspeech", "fleurs", "thorsten", "mfa")
    sets = {
        "CREMA-D, same gender": cases.dialogues(actors, 24),
        "CREMA-D, same gender, neutral": cases.dialogues(neutral(actors), 24),
        "CREMA-D, man and woman": cases.dialogues(actors, 6, same_gender=False),
        "CREMA-D, same gender, 8 kHz": map(cases.at_8_khz, cases.dialogues(actors, 10)),
        "speechocean, same gender": cases.dialogues(speaker_split(data, "speechocean", "test"), 12),
        "LibriSpeech, same gender": cases.dialogues(speaker_split(data, "librispeech", "test"), 4),
        "EmoDB, same gender": cases.dialogues(emodb, 12),
        "EmoDB, same gender, neutral": cases.dialogues(neutral(emodb), 8),
        "readers": cases.panels(readers, 8),
        "Emolia": cases.panels(cases.emolia(data)[1::2], 6),
    }
    lines, everything, pairs = [], [], Counter[tuple[bool, bool]]()
    unbroken: dict[bool, list[bool]] = {True: [], False: []}
    for name, group in sets.items():
        pure = []
        for case in group:
            turns, uncertain_gaps = (voices := voices_of(case)).turns, voices.uncertain_gaps
            sentences = labelled(case.truth, turns)
            for take in case.truth:
                unbroken[take.end_s - take.start_s < 5].append(len(voices_in(take, turns)) <= 1)
            pure += [case.is_pure(c[0].start_s, c[-1].end_s) for c in clips_of(sentences, uncertain_gaps)]
            pairs.update(
                (one.speaker == other.speaker, voices_in(one, case.truth) == voices_in(other, case.truth))
                for one, other in combinations(sentences, 2)
            )
        lines.append((f"Clips with one speaker: {name}", share(pure), ""))
        everything += pure
    yield "Clips with one speaker: all spliced conversations", share(everything), ">= 95%"
    yield from lines
    yield "Takes under 5 s with no false change inside", share(unbroken[True]), ""
    yield "Longer takes with no false change inside", share(unbroken[False]), ""
    linked = pairs[True, True]
    yield "Sentence pairs with one label that are one speaker", ratio(linked, linked + pairs[True, False]), ""
    yield "Sentence pairs by one speaker that have one label", ratio(linked, linked + pairs[False, True]), ""


def one_speaker(data: Path, scratch: Path) -> Figures:
    rng = np.random.default_rng(SEED)
    actors = cases.unseen_actors(data) + all_takes(data, "emodb")
    sets = {
        "LibriVox, mfa, LJSpeech joined": [
            *map(cases.alone, all_takes(data, "librivox", "mfa")),
            cases.splice(all_takes(data, "ljspeech"), rng, trim=False),
        ],
        "LibriVox, played ten times": (
            cases.splice([take] * 10, rng, trim=False) for take in all_takes(data, "librivox")
        ),
        "Emolia clips": map(cases.alone, cases.emolia(data)[1::2]),
        "Thorsten in eight styles, a whisper among them": cases.monologues(
            [take for take in all_takes(data, "thorsten") if take.emotion]
        ),
        "an actor, neutral": cases.monologues(neutral(actors)),
        "an actor, changing emotion": cases.monologues(actors),
    }
    for name, group in sets.items():
        found = [speech_by_label(turns_in(case)) for case in group]
        total = sum(sum(seconds.values()) for seconds in found)
        main = sum(max(seconds.values(), default=0) for seconds in found) / total
        whole = share([len(seconds) == 1 for seconds in found])
        yield f"Recordings with one label: {name}", f"{whole}; {main:.0%} under the main label", ""


def overlap(data: Path, scratch: Path) -> Figures:
    actors = cases.unseen_actors(data) + all_takes(data, "emodb")
    readers = all_takes(data, "ljspeech", "fleurs")
    for name, speakers, early_s in (("actors", actors, 1), ("readers", readers, 3)):
        found = [has_overlap(turns_in(case)) for case in cases.interruptions(speakers, 30, early_s)]
        yield f"Overlaps found: {name}, {early_s} s", share(found), ""
    sets = {
        "acted, shouted or whispered": map(cases.alone, actors[1::2] + all_takes(data, "thorsten")),
        "with reverberation": (cases.alone(take, reverb_s=0.7) for take in actors[3::8]),
    }
    for name, group in sets.items():
        heard = [len(speech_by_label(turns_in(case))) > 1 for case in group]
        yield f"Single sentences with a false overlap or second voice: {name}", share(heard), ""


def speed(data: Path, scratch: Path) -> Figures:
    for name, group in (("long", all_takes(data, "librivox")), ("2-3 s", all_takes(data, "emodb")[:60])):
        heard = [cases.alone(take) for take in group]
        turns_in(heard[0])
        minutes = sum(len(case.wave) for case in heard) / MODEL_SAMPLE_RATE / 60
        per_minute = timed(list, map(turns_in, heard)).seconds / minutes
        yield f"Seconds per minute of audio, {name} recordings", f"{per_minute:.2f}", "about 0.5"


def meetings(data: Path, scratch: Path) -> Figures:
    errors = {}
    for take in all_takes(data, "ami"):
        case = cases.meeting(take)
        errors[take.path.stem] = diarisation_errors(turns_in(case), case.truth)
    unseen = [each for name, each in errors.items() if name not in cases.TUNED_MEETINGS]
    for name, group in (("unseen", unseen), ("all", list(errors.values()))):
        missed, false, confused, spoken = np.sum(group, axis=0)
        parts = f"missed {missed / spoken:.1%}, false {false / spoken:.1%}, confused {confused / spoken:.1%}"
        rate = (missed + false + confused) / spoken
        yield f"Diarisation error rate: {len(group)} meetings, {name}", f"{rate:.1%}: {parts}", ""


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


def across_recordings(data: Path, scratch: Path) -> Figures:
    """Each speaker's takes make two recordings, and all of a corpus's are matched together."""
    for name, own in (
        ("LibriSpeech", speaker_split(data, "librispeech", "test")),
        ("speechocean", speaker_split(data, "speechocean", "test")),
        ("actors, changing emotion", cases.unseen_actors(data) + all_takes(data, "emodb")),
    ):
        rng, embeddings = np.random.default_rng(SEED), []
        for said in by_speaker(own):
            said = sorted(said[:: max(1, len(said) // 12)], key=lambda take: take.path)
            for half in (said[: len(said) // 2], said[len(said) // 2 :]):
                voices = voices_of(cases.splice(half, rng, trim=False))
                seconds = speech_by_label(voices.turns)
                embeddings.append(voices.embeddings[max(seconds, key=seconds.__getitem__)])
        people = link_speakers(np.array(embeddings))
        found = [one == other for one, other in zip(people[::2], people[1::2], strict=True)]
        measured = f"{share(found)}; {len(set(people))} people found"
        yield f"Speakers matched across two recordings: {name}", measured, ""


SECTIONS = (conversations, one_speaker, overlap, meetings, across_recordings, speed)


def voices_of(case: Case) -> Diarization:
    return diarize(CLIENT.run(embed_speech([case.wave], SpeakerSettings(), COMPUTE)))


def turns_in(case: Case) -> list[Turn]:
    return voices_of(case).turns


def labelled(sentences: Sequence[Turn], turns: Sequence[Turn]) -> list[Turn]:
    """Each sentence with the label that covers most of it."""
    return [
        replace(sentence, speaker=max(seconds, key=seconds.__getitem__, default="unheard"))
        for sentence in sentences
        for seconds in [speech_by_label(turns, sentence.start_s, sentence.end_s)]
    ]


def clips_of(sentences: Sequence[Turn], uncertain_gaps: Sequence[Span]) -> list[list[Turn]]:
    clips = [[sentences[0]]]
    for before, sentence in pairwise(sentences):
        start_s, end_s = before.end_s - STRAY_S, sentence.start_s + STRAY_S
        in_doubt = any(gap.start_s < end_s and gap.end_s > start_s for gap in uncertain_gaps)
        if in_doubt or sentence.speaker != before.speaker or sentence.end_s > clips[-1][0].start_s + CLIP_S:
            clips.append([])
        clips[-1].append(sentence)
    return clips


def has_overlap(turns: Sequence[Turn]) -> bool:
    return any(one.end_s > other.start_s for one, other in combinations(turns, 2))
