"""Bursts through a whole `mosscap run`, on sounds and speakers that the burst head was not fitted on."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.figures import Figures, ratio, share, shuffled
from benchmarks.running import by_file_name, mosscap, query, write_manifest
from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.fitting.shipped.corpus import (
    EMOGATOR,
    Take,
    emogator_takes,
    read_takes,
    sorted_takes,
    wave_of,
)
from mosscap_assets.fitting.shipped.waves import at_level, faded, room_tone, trim_silence
from mosscap_assets.project import Project
from mosscap_resources.audio.vad import speech_regions
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import Wave
from mosscap_resources.scorers.base import BURSTS, NOISE, OUTBURSTS, SPEECH

SPEECH_DB = -28.0
LANGUAGES = {"en", "de", "fr", "es", "it", "nl", "pl", "pt", "ru", "cs", "uk", "sv"}
PAIRED = ("commonvoice", "speechocean", "emodb", "ljspeech", "cremad")
CASES = {"laughter": 21, "cough": 21, "throat_clearing": 7, "sneeze": 14, "noise": 30}
GLUED_CASES = {"laughter": 7, "cough": 7}
PLAIN_TAKES = {
    "ami": 7,
    "librivox": 2,
    "commonvoice": 40,
    "speechocean": 30,
    "librispeech": 10,
    "emodb": 30,
    "cremad": 40,
}
FORM = "{count} of {total} ({rate:.1%})"
KEPT_SENTENCES = """
SELECT source, s.text, s.start_s, s.end_s, c.burst_note, c.clip_id,
       k.start_s AS clip_start_s, k.end_s AS clip_end_s,
       first(c.clip IGNORE NULLS) OVER (PARTITION BY c.clip_id) AS clip
FROM sentences s JOIN stored_captions c USING (sentence_id) JOIN clips k ON k.clip_id = c.clip_id
ORDER BY source, s.start_s
"""
SPELT_LAUGH = re.compile(r"\bha\W*ha", re.IGNORECASE)


class Case(NamedTuple):
    """Two takes of one speaker, with a sound between them."""

    path: Path
    language: str
    kind: str
    glued: bool
    start_s: float
    end_s: float
    left_ends_s: float


def make_cases(
    takes: Sequence[Take], folder: Path, apart: dict[str, int], glued: dict[str, int]
) -> list[Case]:
    rng = np.random.default_rng(0)
    voices = _voices(takes, rng)
    cases = []
    for is_glued, counts in ((False, apart), (True, glued)):
        for kind, count in counts.items():
            own = [take for take in takes if take.kind == kind and take.corpus != "music"]
            sounds = cycle(shuffled(own, rng))
            for _ in range(count):
                pair = shuffled(next(voices), rng)[:2]
                whole = [at_level(wave_of(take.path), SPEECH_DB) for take in pair]
                sound = trim_silence(trim_silence(wave_of(next(sounds).path))[: round(2.5 * RATE)])
                gaps = rng.uniform(0.25, 0.8, 2)
                if is_glued:
                    gaps[rng.integers(2)] = 0.01
                before, after = (np.zeros(round(gap * RATE)) for gap in gaps)
                left, right = map(_spoken_part, whole)
                margin = np.zeros(RATE // 2)
                sound = at_level(sound, SPEECH_DB + rng.uniform(-8, 4))
                parts = [margin, left, before, sound, after, right, margin]
                wave = np.concatenate(parts)
                wave += room_tone(whole[0], len(wave), rng, one_in=6)
                soundfile.write(path := folder / f"{kind}-{len(cases):03}.flac", wave.clip(-1, 1), RATE)
                _, left_ends_s, start_s, end_s, *_ = np.cumsum([len(part) for part in parts]) / RATE
                cases.append(Case(path, pair[0].language, kind, is_glued, start_s, end_s, left_ends_s))
    return cases


def _voices(takes: Sequence[Take], rng: np.random.Generator) -> Iterator[list[Take]]:
    """Takes of one speaker in one mood, from each corpus in turn."""
    corpora = defaultdict(lambda: defaultdict(list))
    for take in takes:
        if take.corpus in PAIRED and take.language in LANGUAGES:
            corpora[take.corpus][take.speaker, take.emotion].append(take)
    groups = [[own for own in corpus.values() if len(own) > 1] for corpus in corpora.values()]
    return map(next, cycle([cycle(shuffled(group, rng)) for group in groups]))


def _spoken_part(wave: Wave) -> Wave:
    regions = speech_regions([wave]) or [(0, len(wave) / RATE)]
    return faded(wave[round(max(regions[0][0] - 0.05, 0) * RATE) : round(regions[-1][1] * RATE)])


def plain_takes(takes: Sequence[Take]) -> list[Take]:
    rng = np.random.default_rng(0)
    spoken = [take for take in takes if take.kind == SPEECH and take.language in LANGUAGES]
    return [
        take
        for corpus, count in PLAIN_TAKES.items()
        for take in shuffled([take for take in spoken if take.corpus == corpus], rng)[:count]
    ]


def outcome(case: Case, rows: Sequence[dict], lexicon: Lexicon) -> str:
    """`written` needs the right note, before the next sentence, in a clip that holds the sound."""
    middle_s, length_s = (case.start_s + case.end_s) / 2, case.end_s - case.start_s

    def held_s(row: dict) -> float:
        return min(row["clip_end_s"], case.end_s) - max(row["clip_start_s"], case.start_s)

    following = next(
        (row for row in rows if row["end_s"] > case.end_s + 0.2 and row["start_s"] > case.left_ends_s - 0.3),
        None,
    )
    noted = [row for row in rows if row["burst_note"]]
    if not noted:
        holds = any(held_s(row) > min(0.3, length_s / 2) for row in rows)
        if holds and case.kind == "laughter" and any(SPELT_LAUGH.search(row["text"]) for row in rows):
            return "spelt out"
        return "unwritten" if holds else "left out"
    if noted != [following] or not following["clip_start_s"] < middle_s or held_s(following) < 0.7 * length_s:
        return "misplaced"
    right = case.kind in BURSTS and lexicon.burst_for_label(case.kind)
    return "written" if lexicon.burst_for_label(following["burst_note"]) == right else "misnamed"


def pause_error_s(case: Case, rows: Sequence[dict]) -> float | None:
    """Of the pause written before the burst. None where the clip was broken there."""
    noted = next(row for row in rows if row["burst_note"])
    position = [row for row in rows if row["clip_id"] == noted["clip_id"]].index(noted)
    if not position:
        return None
    pause_s = json.loads(noted["clip"])["sentences"][position - 1].get("pause", 0)
    return abs(pause_s - (case.start_s - case.left_ends_s))


def bursts(data: Path, scratch: Path) -> Figures:
    unseen = [take for take in sorted_takes(data) if take.fold is None]
    cases, plain, project = (
        make_cases(unseen, scratch, CASES, GLUED_CASES),
        plain_takes(unseen),
        scratch / "project",
    )
    mosscap("run", write_manifest([*cases, *plain], scratch / "manifest.jsonl"), "-p", project)
    by_file = by_file_name(query(project, KEPT_SENTENCES))
    yield from figures(cases, by_file, Project.open(project).lexicon)
    invented = (row["burst_note"] for take in plain for row in by_file[take.path.name])
    yield "Sentences of plain speech given a burst", share(invented, FORM), "<= 1%"
    worded = by_file_name(query(project, "SELECT source, rejected FROM sentences WHERE text <> ''"))
    lost = (row["rejected"] == "burst" for take in plain for row in worded[take.path.name])
    yield "Sentences of plain speech rejected for a burst", share(lost, FORM), ""


def outbursts(data: Path, scratch: Path) -> Figures:
    """DATA/unseen/bursts has sounds from other sources, with a manifest like that of `voices`."""
    speech = [take for take in sorted_takes(data) if take.fold is None and take.kind == SPEECH]
    sources = {}
    if (data / EMOGATOR).is_dir():
        sources["EmoGator, unseen people"] = [take for take in emogator_takes(data) if take.fold is None]
    if (other := data / "unseen" / "bursts").is_dir():
        sources["Other sources"] = read_takes(other)
    for number, (name, sounds) in enumerate(sources.items()):
        (folder := scratch / f"outbursts-{number}").mkdir(exist_ok=True)
        cases = make_cases(speech + sounds, folder, dict.fromkeys(OUTBURSTS, 18), dict.fromkeys(OUTBURSTS, 4))
        mosscap("run", write_manifest(cases, folder / "manifest.jsonl"), "-p", project := folder / "project")
        by_file, lexicon = by_file_name(query(project, KEPT_SENTENCES)), Project.open(project).lexicon
        of = partial(share_of, {case: outcome(case, by_file[case.path.name], lexicon) for case in cases})
        four = OUTBURSTS[:-1]
        yield f"{name}: sighs, sobs, screams and gasps written", of(four, "written", glued=[False]), ">= 40%"
        for kind in OUTBURSTS:
            yield f"  {kind}", of([kind], "written", glued=[False]), ""
        yield "  Those that touch a sentence written", of(OUTBURSTS, "written", glued=[True]), ""
        yield "  Written as another kind", of(OUTBURSTS, "misnamed"), "<= 15%"
        yield "  Written in the wrong place, or held only in part", of(OUTBURSTS, "misplaced"), ""
        yield "  In a clip whose text lacks them", of(OUTBURSTS, "unwritten"), ""


SECTIONS = (bursts, outbursts)


def share_of(
    outcomes: dict[Case, str], kinds: Sequence[str], *wanted: str, glued: Sequence[bool] = (False, True)
) -> str:
    own = (result for case, result in outcomes.items() if case.kind in kinds and case.glued in glued)
    return share((result in wanted for result in own), FORM)


def figures(cases: Sequence[Case], by_file: dict[str, list[dict]], lexicon: Lexicon) -> Figures:
    outcomes = {case: outcome(case, by_file[case.path.name], lexicon) for case in cases}
    of = partial(share_of, outcomes)
    common = "laughter", "cough"
    yield "Laughs and coughs between sentences written", of(common, "written", glued=[False]), ">= 60%"
    for kind in filter(CASES.get, BURSTS):
        yield f"  {kind}", of([kind], "written", glued=[False]), ""
    yield "Laughs and coughs that touch a sentence written", of(common, "written", glued=[True]), ""
    yield "Bursts written as another kind", of(BURSTS, "misnamed"), ""
    yield "Bursts written in the wrong place, or held only in part", of(BURSTS, "misplaced"), ""
    yield "Bursts in a clip whose text lacks them", of(BURSTS, "unwritten"), ""
    yield "Other noises written as a burst", of([NOISE], "misnamed", "misplaced"), ""
    errors = [pause_error_s(c, by_file[c.path.name]) for c, result in outcomes.items() if result == "written"]
    joined = [error for error in errors if error is not None]
    yield "Written bursts in one clip with the sentence before", ratio(len(joined), len(errors), FORM), ""
    yield "  with the pause before them right to 0.2 s", share((error <= 0.2 for error in joined), FORM), ""
