"""The clips that conversations give: through the ASR, quality control and the clips' layout.

Usage: python benchmarks/conversation_quality.py DATA_FOLDER [PART...]
"""

import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
import regex
import soundfile

from benchmarks.quality import speaker_cases as cases
from benchmarks.quality.speaker import SEED, Line, corpus, is_pure, neutral, print_parts, share
from benchmarks.quality.speaker_cases import Case, Take
from mosscap_assets.alignment.aligner import align
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.captioning.clips.layout import ClipLayout, lay_out_clips
from mosscap_assets.captioning.clips.quality import QualitySettings, rejection_reason
from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_resources.asr.registry import AsrSettings
from mosscap_resources.audio.decode import inspect_audio
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, AudioRef, Recording, Turn

FULL_STOP = regex.compile(r"[\p{Sentence_Terminal}…]\W*$")


@dataclass(frozen=True)
class Result:
    case: Case
    rows: list[Sentence]
    layout: ClipLayout


def report(data: Path) -> list[Line]:
    takes = cases.read_takes(data)
    return [line for part in PARTS for line in part(takes)]


def spliced(takes: list[Take]) -> list[Line]:
    actors, emodb = cases.actors(takes, "test"), corpus(takes, "emodb")
    sets = {
        "CREMA-D, neutral": cases.dialogues(neutral(actors), 6, SEED, sentences=(3,)),
        "CREMA-D, any emotion": cases.dialogues(actors, 4, SEED, sentences=(3,)),
        "EmoDB, neutral": cases.dialogues(neutral(emodb), 2, SEED, sentences=(3,)),
        "EmoDB, any emotion": cases.dialogues(emodb, 2, SEED, sentences=(3,)),
    }
    return [line for name, group in sets.items() for line in describe(name, [*map(run, group)])]


def meetings(takes: list[Take]) -> list[Line]:
    results = {take.path.stem: run(cases.meeting(take)) for take in corpus(takes, "ami")}
    sets = {
        "meetings, unseen": [name for name in results if name not in cases.TUNED_MEETINGS],
        "meetings, all": list(results),
        "meetings of two": ["dev00", "dev01"],
    }
    return [line for name, own in sets.items() for line in describe(name, [results[each] for each in own])]


def one_voice(takes: list[Take]) -> list[Line]:
    lines = []
    for name, own in (("CREMA-D", cases.actors(takes, "test")), ("EmoDB", corpus(takes, "emodb"))):
        whole = [is_one_clip(run(case)) for case in cases.monologues(neutral(own), SEED, sentences=6)]
        lines.append((f"An actor's neutral takes are one clip with every pause: {name}", share(whole), "all"))
    readings = [run(cases.alone(take)) for take in corpus(takes, "librivox")]
    return [*lines, ("Voices in a narrator's reading", voices(readings), "1")]


def is_one_clip(result: Result) -> bool:
    written = sum((row.pause_after_s or 0) >= 0.1 for row in result.rows)
    sizes = [len(clip.rows) for clip in result.layout.clips]
    return sizes == [len(result.rows)] and written == len(result.case.truth) - 1


PARTS = (spliced, meetings, one_voice)


def describe(name: str, results: Sequence[Result]) -> list[Line]:
    pure, sizes, broken, lost = [], [], [], Counter[str]()
    for result in results:
        rows, layout = result.rows, result.layout
        pure += [is_pure([Turn(clip.start_s, clip.end_s, "")], result.case) for clip in layout.clips]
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
    reasons = ", ".join(
        f"{why or 'kept'} {seconds / lost.total():.0%}" for why, seconds in lost.most_common(4)
    )
    return [
        (f"Clips with one speaker: {name}", share(pure), ">= 90%" if "meetings" in name else ">= 95%"),
        (f"Sentences per clip: {name}", f"{np.mean(sizes):.1f}", "" if "meetings" in name else ">= 2"),
        (f"Clips that start or end in mid-sentence: {name}", share(broken), "<= 20%"),
        (f"Length exported: {name}", f"{exported_s / length_s:.0%}; of the speech: {reasons}", ">= 70%"),
        (f"Voices found: {name}", voices(results), ""),
    ]


def voices(results: Sequence[Result]) -> str:
    return ", ".join(str(len({row.speaker for row in result.rows})) for result in results)


def run(case: Case) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        audio = AudioRef(f"{folder}/case.wav")
        soundfile.write(audio.path, case.wave, MODEL_SAMPLE_RATE, subtype="FLOAT")
        recording = Recording("case", audio, inspect_audio(audio), case.language)
        settings = AlignmentSettings(), AsrSettings(), SpeakerSettings(), ComputeSettings()
        [(_, rows)] = align([recording], *settings, lambda seconds: None)
    if isinstance(rows, BadRecording):
        return Result(case, [], ClipLayout([], [], []))
    return Result(case, rows, layout_of(rows))


def layout_of(rows: Sequence[Sentence]) -> ClipLayout:
    """No scorer runs, so its limits reject nothing."""
    table = pl.DataFrame([asdict(row) | {"pauses": None, "voiceprint": None} for row in rows]).with_columns(
        recording_id=pl.lit("case"), BKGN=pl.lit(4), RCQL=pl.lit(6), p_music=pl.lit(0), keep=False
    )
    judged = table.drop("pauses").with_columns(rejected=rejection_reason(QualitySettings()))
    return lay_out_clips(judged, CaptionSettings())


if __name__ == "__main__":
    print_parts(PARTS)
