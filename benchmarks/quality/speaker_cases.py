"""Recordings with known speakers, spliced from the data folder."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, cycle
from pathlib import Path

import numpy as np
import soxr

from benchmarks.figures import shuffled
from mosscap_assets.fitting.dataset.augmentation import reverberant
from mosscap_assets.fitting.shipped.corpus import Take, by_speaker, read_takes, speaker_split, wave_of
from mosscap_assets.fitting.shipped.waves import trim_ends
from mosscap_resources.dsp.levels import level_db, merge_runs, runs
from mosscap_resources.dsp.spectra import HOP
from mosscap_resources.records import MODEL_SAMPLE_RATE, Turn, Wave

SEED = 100
STRAY_S = 0.3
"""Less of a voice than this is the roughness of an edge."""
TUNED_MEETINGS = ("trn00", "trn01", "trn02", "trn03", "dev00", "dev01")


@dataclass(frozen=True)
class Case:
    wave: Wave
    truth: list[Turn]
    language: str
    stray_s: float = STRAY_S

    def is_pure(self, start_s: float, end_s: float) -> bool:
        return (
            sum(heard > self.stray_s for heard in speech_by_label(self.truth, start_s, end_s).values()) <= 1
        )


def unseen_actors(data: Path) -> list[Take]:
    return speaker_split(data, "cremad", "test")


def emolia(data: Path) -> list[Take]:
    """Each clip counts as a speaker of its own."""
    paths = sorted((data / "scores" / "audio").glob("*.mp3"))
    return [Take(p, re.sub(r"^worker_[01]_", "", p.stem)[:2].lower(), "emolia", p.stem) for p in paths]


def neutral(takes: Sequence[Take]) -> list[Take]:
    return [take for take in takes if take.emotion == "neutral"]


def unseen_corpora(data: Path) -> dict[str, list[Take]]:
    """Acted corpora that nothing was fitted or tuned on."""
    corpora = {path.parent.name: read_takes(path.parent) for path in data.glob("unseen/*/manifest.jsonl")}
    return {name: takes for name, takes in sorted(corpora.items()) if neutral(takes)}


def splice(
    takes: Sequence[Take], rng: np.random.Generator, *, trim: bool, gaps_s: Sequence[float] = ()
) -> Case:
    """The takes in order, 0.1 to 1 s apart unless the gaps are given."""
    parts, truth, position = [], [], 0
    for take, gap_s in zip(takes, cycle(gaps_s or [None])):
        wave = trim_ends(wave_of(take.path)) if trim else wave_of(take.path)
        gap = np.zeros(int((gap_s or rng.uniform(0.1, 1)) * MODEL_SAMPLE_RATE), np.float32)
        start_s, end_s = position / MODEL_SAMPLE_RATE, (position + len(wave)) / MODEL_SAMPLE_RATE
        truth.append(Turn(start_s, end_s, take.speaker))
        parts += [wave, gap]
        position += len(wave) + len(gap)
    return Case(np.concatenate(parts), truth, takes[0].language)


def dialogues(
    takes: Sequence[Take],
    count: int,
    *,
    same_gender: bool = True,
    sentences: Sequence[int] = (1, 1, 2, 3),
    gaps_s: Sequence[float] = (),
) -> Iterator[Case]:
    """Two speakers take up to four turns each, of so many `sentences`. Every other one is trimmed."""
    rng = np.random.default_rng(SEED)
    pairs = [
        pair
        for pair in combinations(by_speaker(takes), 2)
        if (pair[0][0].gender == pair[1][0].gender) == same_gender
    ]
    for number, choice in enumerate(np.resize(rng.permutation(len(pairs)), count)):
        left = [shuffled(own, rng) for own in pairs[choice]]
        script = []
        for turn in range(8):
            own = left[turn % 2]
            if not own:
                break
            script += [own.pop() for _ in range(min(len(own), rng.choice(sentences)))]
        yield splice(script, rng, trim=number % 2 == 1 or bool(gaps_s), gaps_s=gaps_s)


def panels(takes: Sequence[Take], count: int) -> Iterator[Case]:
    """Five different speakers in a row, one take each, all in one language."""
    rng = np.random.default_rng(SEED)
    for number in range(count):
        language = ("en", "de")[number % 2]
        speakers = by_speaker([take for take in takes if take.language == language])
        chosen = shuffled(speakers, rng)[:5]
        yield splice([own[rng.integers(len(own))] for own in chosen], rng, trim=number % 4 > 1)


def quarrels(takes: Sequence[Take], count: int) -> Iterator[Case]:
    """Two speakers of one gender alternate, angry or happy, 0.6 s apart."""
    roused = [take for take in takes if take.emotion in ("anger", "happiness")]
    return dialogues(roused, count, sentences=(1,), gaps_s=(0.6,))


def monologues(takes: Sequence[Take], sentences: int = 8, gaps_s: Sequence[float] = ()) -> Iterator[Case]:
    rng = np.random.default_rng(SEED)
    for own in by_speaker(takes):
        yield splice(shuffled(own, rng)[:sentences], rng, trim=bool(gaps_s), gaps_s=gaps_s)


def interruptions(takes: Sequence[Take], count: int, early_s: int = 1) -> Iterator[Case]:
    """A second speaker, as loud as the first, starts `early_s` before the first ends."""
    rng = np.random.default_rng(SEED)
    speakers = by_speaker(takes)
    for _ in range(count):
        chosen = shuffled(speakers, rng)[:2]
        first, second = (own[rng.integers(len(own))] for own in chosen)
        a, b = (trim_ends(wave_of(take.path)) for take in (first, second))
        start = max(len(a) - early_s * MODEL_SAMPLE_RATE, 0)
        wave = np.zeros(max(len(a), start + len(b)), np.float32)
        wave[: len(a)] += a * (0.05 / a.std())
        wave[start : start + len(b)] += b * (0.05 / b.std())
        truth = [
            Turn(0, len(a) / MODEL_SAMPLE_RATE, first.speaker),
            Turn(start / MODEL_SAMPLE_RATE, (start + len(b)) / MODEL_SAMPLE_RATE, second.speaker),
        ]
        yield Case(wave, truth, first.language)


def alone(take: Take, *, reverb_s: float = 0) -> Case:
    """One take, optionally in a room whose echo, as strong as the voice, dies away in `reverb_s`."""
    wave = wave_of(take.path)
    wave = reverberant(wave, reverb_s, np.random.default_rng(0)) if reverb_s else wave
    return Case(wave, [Turn(0, len(wave) / MODEL_SAMPLE_RATE, take.speaker)], take.language)


def at_8_khz(case: Case) -> Case:
    narrow = soxr.resample(case.wave, MODEL_SAMPLE_RATE, 8000)
    return replace(case, wave=soxr.resample(narrow, 8000, MODEL_SAMPLE_RATE))


def meeting(take: Take) -> Case:
    lines = [line.split() for line in take.path.with_suffix(".rttm").read_text(encoding="utf-8").splitlines()]
    truth = [Turn(float(line[3]), float(line[3]) + float(line[4]), line[7]) for line in lines]
    return Case(wave_of(take.path), truth, take.language)


def calls(data: Path) -> Iterator[Case]:
    """Real calls whose two sides were recorded apart. They are mixed, and each side's level is the truth."""
    for path in sorted(data.glob("unseen/calls/*_agent.wav")):
        sides, truth = [wave_of(path), wave_of(Path(str(path).replace("_agent", "_caller")))], []
        for name, side in enumerate(sides):
            levels = level_db(side[: len(side) // HOP * HOP].reshape(-1, HOP) ** 2)
            spoken = merge_runs(runs(levels > np.quantile(levels, 0.97) - 22), 15) * HOP / MODEL_SAMPLE_RATE
            truth += [Turn(start_s, end_s, str(name)) for start_s, end_s in spoken if end_s - start_s > 0.08]
        yield Case(sides[0] + sides[1], truth, "en", stray_s=0.5)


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
