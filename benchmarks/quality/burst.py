"""Bursts through a whole `mosscap run`, on sounds and speakers that the burst head was not fitted on.

Usage: python benchmarks/burst_quality.py DATA [FOLDER], where FOLDER keeps the recordings and the project.
"""

import json
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.running import MOSSCAP, measured
from mosscap_assets.captioning.lexicon import Lexicon
from mosscap_assets.fitting.shipped.corpus import RATE
from mosscap_assets.fitting.shipped.corpus import Take
from mosscap_assets.fitting.shipped.waves import at_level
from mosscap_assets.fitting.shipped.waves import faded
from mosscap_assets.fitting.shipped.corpus import read_takes
from mosscap_assets.fitting.shipped.waves import room_tone
from mosscap_assets.fitting.shipped.waves import trim_silence
from mosscap_assets.fitting.shipped.corpus import wave_of
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.audio.vad import speech_regions
from mosscap_resources.records import Wave
from mosscap_resources.scorers.base import BURSTS, NOISE, SPEECH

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
SPELT_LAUGH = re.compile(r"\bha\W*ha", re.IGNORECASE)

Figure = tuple[str, str, str]


class Case(NamedTuple):
    """Two takes of one speaker, with a sound between them."""

    path: Path
    language: str
    kind: str
    glued: bool
    start_s: float
    end_s: float
    left_ends_s: float


def make_cases(takes: Sequence[Take], folder: Path, seed: int = 0) -> list[Case]:
    rng = np.random.default_rng(seed)
    voices = _voices(takes, rng)
    cases = []
    for glued, counts in ((False, CASES), (True, GLUED_CASES)):
        for kind, count in counts.items():
            sounds = cycle(
                _shuffled([take for take in takes if take.kind == kind and take.corpus != "music"], rng)
            )
            for _ in range(count):
                pair = _shuffled(next(voices), rng)[:2]
                whole = [at_level(wave_of(take.path), SPEECH_DB) for take in pair]
                sound = trim_silence(trim_silence(wave_of(next(sounds).path))[: round(2.5 * RATE)])
                gaps = rng.uniform(0.25, 0.8, 2)
                if glued:
                    gaps[rng.integers(2)] = 0.01
                before, after = (np.zeros(round(gap * RATE)) for gap in gaps)
                left, right = map(_spoken_part, whole)
                margin = np.zeros(RATE // 2)
                parts = [
                    margin,
                    left,
                    before,
                    at_level(sound, SPEECH_DB + rng.uniform(-8, 4)),
                    after,
                    right,
                    margin,
                ]
                wave = np.concatenate(parts)
                path = folder / f"{kind}-{len(cases):03}.flac"
                soundfile.write(
                    path, np.clip(wave + room_tone(whole[0], len(wave), rng, one_in=6), -1, 1), RATE
                )
                _, left_ends_s, start_s, end_s, *_ = np.cumsum([len(part) for part in parts]) / RATE
                cases.append(Case(path, pair[0].language, kind, glued, start_s, end_s, left_ends_s))
    return cases


def _voices(takes: Sequence[Take], rng: np.random.Generator) -> Iterator[list[Take]]:
    """Takes of one speaker in one mood, from each corpus in turn."""
    corpora = defaultdict(lambda: defaultdict(list))
    for take in takes:
        if take.corpus in PAIRED and take.language in LANGUAGES:
            corpora[take.corpus][take.source, take.emotion].append(take)
    groups = [[own for own in corpus.values() if len(own) > 1] for corpus in corpora.values()]
    return map(next, cycle([cycle(_shuffled(group, rng)) for group in groups]))


def _spoken_part(wave: Wave) -> Wave:
    regions = speech_regions([wave]) or [(0, len(wave) / RATE)]
    return faded(wave[round(max(regions[0][0] - 0.05, 0) * RATE) : round(regions[-1][1] * RATE)])


def plain_takes(takes: Sequence[Take]) -> list[Take]:
    rng = np.random.default_rng(0)
    spoken = [take for take in takes if take.kind == SPEECH and take.language in LANGUAGES]
    return [
        take
        for corpus, count in PLAIN_TAKES.items()
        for take in _shuffled([take for take in spoken if take.corpus == corpus], rng)[:count]
    ]


def run(inputs: Sequence[Case | Take], folder: Path) -> dict[str, list[dict]]:
    """Each file's kept sentences, with their clip's edges and what is written before them."""
    manifest = folder / "manifest.jsonl"
    lines = [json.dumps({"audio": str(each.path.resolve()), "language": each.language}) for each in inputs]
    manifest.write_text("\n".join(lines) + "\n")
    measured([*MOSSCAP, "run", manifest, "-p", folder / "project"])
    query = """
        SELECT source, s.text, s.start_s, s.end_s, c.burst_note, c.clip_id,
               k.start_s AS clip_start_s, k.end_s AS clip_end_s,
               first(c.clip IGNORE NULLS) OVER (PARTITION BY c.clip_id) AS clip
        FROM sentences s JOIN stored_captions c USING (sentence_id) JOIN clips k ON k.clip_id = c.clip_id
        ORDER BY source, s.start_s
    """
    by_file = defaultdict(list)
    with GRAPH.connect(folder / "project") as connection:
        for row in connection.sql(query).pl().iter_rows(named=True):
            by_file[Path(row["source"]).name].append(row)
    return by_file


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


def report(data: Path, folder: Path | None = None) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as temporary:
        folder = folder or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        unseen = [take for take in read_takes(data) if take.fold is None]
        cases, plain = make_cases(unseen, folder), plain_takes(unseen)
        by_file = run([*cases, *plain], folder)
        yield from figures(cases, plain, by_file, Project.open(folder / "project").lexicon)
        with GRAPH.connect(folder / "project") as connection:
            reasons = connection.sql("SELECT source, rejected FROM sentences WHERE text <> ''").fetchall()
        names = {take.path.name for take in plain}
        lost = [reason == "burst" for source, reason in reasons if Path(source).name in names]
        yield "Sentences of plain speech rejected for a burst", _share(lost), ""


def figures(
    cases: Sequence[Case], plain: Sequence[Take], by_file: dict[str, list[dict]], lexicon: Lexicon
) -> Iterator[Figure]:
    outcomes = {case: outcome(case, by_file[case.path.name], lexicon) for case in cases}

    def share(kinds: Sequence[str], *wanted: str, glued: Sequence[bool] = (False,)) -> str:
        return _share(
            [result in wanted for c, result in outcomes.items() if c.kind in kinds and c.glued in glued]
        )

    common, any_gap = ("laughter", "cough"), (False, True)
    yield "Laughs and coughs between sentences written", share(common, "written"), ">= 60%"
    for kind in BURSTS:
        yield f"  {kind}", share([kind], "written"), ""
    yield "Laughs and coughs that touch a sentence written", share(common, "written", glued=[True]), ""
    yield "Bursts written as another kind", share(BURSTS, "misnamed", glued=any_gap), ""
    yield (
        "Bursts written in the wrong place, or held only in part",
        share(BURSTS, "misplaced", glued=any_gap),
        "",
    )
    yield "Bursts in a clip whose text lacks them", share(BURSTS, "unwritten", glued=any_gap), ""
    yield "Other noises written as a burst", share([NOISE], "misnamed", "misplaced"), ""
    errors = [pause_error_s(c, by_file[c.path.name]) for c, result in outcomes.items() if result == "written"]
    yield "Written bursts in one clip with the sentence before", _share([e is not None for e in errors]), ""
    yield (
        "  with the pause before them right to 0.2 s",
        _share([e <= 0.2 for e in errors if e is not None]),
        "",
    )
    invented = [bool(row["burst_note"]) for take in plain for row in by_file[take.path.name]]
    yield "Sentences of plain speech given a burst", _share(invented), "<= 1%"


def _share(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)} ({sum(hits) / max(len(hits), 1):.1%})"


def _shuffled(items: Sequence, rng: np.random.Generator) -> list:
    return [items[index] for index in rng.permutation(len(items))]


if __name__ == "__main__":
    for what, figure, bar in report(*map(Path, sys.argv[1:])):
        print(f"{what:<75} {figure:<27} {bar}", flush=True)
