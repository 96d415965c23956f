"""The clips that conversations give, through the ASR, quality control and the clips' layout."""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from benchmarks.figures import Figures, share
from benchmarks.quality import speaker_cases as cases
from benchmarks.quality.aligning import aligned, judged, recording_of, saved
from benchmarks.quality.speaker_cases import Case, neutral
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.captioning.clips.layout import ClipLayout, lay_out_clips
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.fitting.shipped.corpus import all_takes, read_takes
from mosscap_resources.records import MODEL_SAMPLE_RATE

FULL_STOP = regex.compile(r"[\p{Sentence_Terminal}…]\W*$")
PAUSES_S = (0.6, 1.4, 1.0, 1.8, 2.2, 0.3)


class Result(NamedTuple):
    case: Case
    rows: list[Sentence]
    layout: ClipLayout


def spliced(data: Path, scratch: Path) -> Figures:
    actors, emodb = cases.unseen_actors(data), all_takes(data, "emodb")
    sets = {
        "CREMA-D, neutral": cases.dialogues(neutral(actors), 6, sentences=(3,)),
        "CREMA-D, any emotion": cases.dialogues(actors, 4, sentences=(3,)),
        "EmoDB, neutral": cases.dialogues(neutral(emodb), 2, sentences=(3,)),
        "EmoDB, any emotion": cases.dialogues(emodb, 2, sentences=(3,)),
        "EmoDB, alternating": cases.quarrels(emodb, 6),
    }
    for name, own in cases.unseen_corpora(data).items():
        sets[f"{name}, neutral"] = cases.dialogues(neutral(own), 6, sentences=(3,))
        sets[f"{name}, alternating"] = cases.quarrels(own, 6)
    for name, group in sets.items():
        yield from describe(name, [*map(run, group)])


def calls(data: Path, scratch: Path) -> Figures:
    if results := [*map(run, cases.calls(data))]:
        yield from describe("real calls", results)


def meetings(data: Path, scratch: Path) -> Figures:
    results = {take.path.stem: run(cases.meeting(take)) for take in all_takes(data, "ami")}
    sets = {
        "meetings, unseen": [name for name in results if name not in cases.TUNED_MEETINGS],
        "meetings, all": list(results),
        "meetings of two": ["dev00", "dev01"],
    }
    for name, own in sets.items():
        yield from describe(name, [results[each] for each in own])


def one_voice(data: Path, scratch: Path) -> Figures:
    actors = {"CREMA-D": cases.unseen_actors(data), "EmoDB": all_takes(data, "emodb")}
    for name, own in (actors | cases.unseen_corpora(data)).items():
        whole = [is_one_clip(run(case)) for case in cases.monologues(neutral(own), 6, PAUSES_S)]
        yield f"An actor's neutral takes are one clip with every pause: {name}", share(whole), "all"
    readings = [run(cases.alone(take)) for take in all_takes(data, "librivox")]
    yield "Voices in a narrator's reading", voices(readings), "1"
    # Each scene has two takes, and every other scene was tuned on.
    scenes = [take for at, take in enumerate(read_takes(data / "takes", "scenes")) if at // 2 % 2]
    results = [run(cases.alone(replace(take, language="en"))) for take in scenes]
    is_one = [len({row.speaker for row in result.rows if row.text}) == 1 for result in results if result.rows]
    yield "Dramatic monologues with one voice", share(is_one), ">= 80%"


def is_one_clip(result: Result) -> bool:
    written = sum((row.pause_after_s or 0) >= 0.1 for row in result.rows)
    sizes = [len(clip.rows) for clip in result.layout.clips]
    return sizes == [len(result.rows)] and written == len(result.case.truth) - 1


SECTIONS = (spliced, calls, meetings, one_voice)


def describe(name: str, results: Sequence[Result]) -> Figures:
    pure, sizes, broken, lost = [], [], [], Counter[str]()
    for result in results:
        rows, layout = result.rows, result.layout
        pure += [result.case.is_pure(clip.start_s, clip.end_s) for clip in layout.clips]
        sizes += [len(clip.rows) for clip in layout.clips]
        # Judged by the ASR's punctuation: the meetings have no transcript.
        worded = [index for index, row in enumerate(rows) if row.text]
        stops = [True, *(bool(FULL_STOP.search(rows[index].text)) for index in worded)]
        edges = dict(zip(worded, pairwise(stops), strict=True))
        broken += [not (edges[clip.rows[0]][0] and edges[clip.rows[-1]][1]) for clip in layout.clips]
        for row, reason in zip(rows, layout.rejected, strict=True):
            lost[reason or ""] += row.end_s - row.start_s
    exported_s = sum(clip.end_s - clip.start_s for result in results for clip in result.layout.clips)
    length_s = sum(len(result.case.wave) for result in results) / MODEL_SAMPLE_RATE
    reasons = ", ".join(f"{why or 'kept'} {s / lost.total():.0%}" for why, s in lost.most_common(4))
    yield f"Clips with one speaker: {name}", share(pure), ">= 90%" if "meetings" in name else ">= 95%"
    yield f"Sentences per clip: {name}", f"{np.mean(sizes):.1f}", ">= 2" if "neutral" in name else ""
    yield f"Clips that start or end in mid-sentence: {name}", share(broken), "<= 20%"
    yield f"Length exported: {name}", f"{exported_s / length_s:.0%}; of the speech: {reasons}", ">= 70%"
    yield f"Voices found: {name}", voices(results), ""


def voices(results: Sequence[Result]) -> str:
    return ", ".join(str(len({row.speaker for row in result.rows if row.text})) for result in results)


def run(case: Case) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        take = saved(case.wave, case.language, Path(folder, "case.wav"), "FLOAT")
        [rows] = aligned([recording_of(take, speaker=None)], check_language=False)
    if not rows:
        return Result(case, [], ClipLayout([], [], [], []))
    return Result(case, rows, lay_out_clips(judged(rows), CaptionSettings()))
