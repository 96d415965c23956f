"""Emotions, their strength and vocal effort, through default runs on acted corpora and voice acting.

Each folder of DATA/unseen is a corpus that nothing was fitted on, with a manifest like those in DATA.
"""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

from benchmarks.figures import Figures, share
from benchmarks.running import mosscap, query, write_manifest
from mosscap_assets.captioning.lexicon.intensity import SOMEWHAT
from mosscap_assets.fitting.dataset.examples import VOTED_EMOTIONS
from mosscap_assets.fitting.shipped.corpus import Take, read_manifest, wave_of
from mosscap_assets.fitting.shipped.waves import levels_db, loud_db
from mosscap_resources.scorers.base import SOUND_FRAMES_PER_S

Row = dict[str, Any]

CLEAR_SCORE, SOME_SCORE = 3.0, 1.5
SHOUTED_DB = 15
NEAR = {
    "Anger": ("Anger", "Impatience and Irritability", "Malevolence/Malice", "Contempt"),
    "Disgust": ("Disgust", "Contempt"),
    "Fear": ("Fear", "Distress"),
    "Elation": ("Elation", "Amusement", "Pleasure/Ecstasy"),
    "Sadness": ("Sadness", "Distress", "Helplessness"),
}
"""LAION's emotions that bear out each of ours."""
NARRATING = re.compile("narrator|news|formal|storyteller")
SAID = """
SELECT r.path, string_agg(concat(s.caption, ' ', s.instruction), ' ') AS said,
       avg(genuineness) AS heard_genuineness,
       coalesce(list({'name': g.emotion, 'level': g.level}) FILTER (g.emotion IS NOT NULL), []) AS words
FROM sentences s JOIN raw_audio r USING (recording_id) JOIN sentence_scores USING (sentence_id)
LEFT JOIN gated_emotions g ON g.sentence_id = s.sentence_id AND list_contains(s.concepts, g.emotion)
WHERE s.rejected IS NULL GROUP BY ALL
"""
SPANS = """
SELECT path, start_s, end_s, true AS exported FROM clips JOIN raw_audio USING (recording_id)
UNION ALL SELECT path, start_s, end_s, false FROM sentences JOIN raw_audio USING (recording_id)
WHERE rejected IS NOT NULL
"""


def run(rows: list[Row], project: Path) -> list[Row]:
    """Each row with what was said of it, if any of it was kept. The run is told no label but the speaker."""
    takes = (
        Take(Path(row["audio"]).resolve(), row.get("language"), speaker=row.get("speaker")) for row in rows
    )
    project.mkdir(exist_ok=True)
    mosscap("run", write_manifest(takes, project / "manifest.jsonl", ("language", "speaker")), "-p", project)
    said = {row["path"]: row for row in query(project, SAID)}
    return [row | said[path] for row in rows if (path := str(Path(row["audio"]).resolve())) in said]


def unseen(data: Path, having: str) -> list[Row]:
    rows = (
        row for path in sorted(data.glob("unseen/*/manifest.jsonl")) for row in read_manifest(path.parent)
    )
    return [row for row in rows if having in row]


def corpora(data: Path, scratch: Path) -> Figures:
    if not (given := unseen(data, "emotion")):
        yield "Acted corpora", "DATA/unseen has none", ""
        return
    rows = run(given, scratch / "corpora")
    yield "Acted takes kept", share([True] * len(rows) + [False] * (len(given) - len(rows))), ""
    yield from _named(rows, "", (">= 75%", ">= 35%", "<= 6%"))
    known = [row for row in rows if row["emotion"] in (*VOTED_EMOTIONS, "neutral")]
    yield "Emotion words that are right, without surprise", share(_right(known)), ""
    for name in sorted({row["set"] for row in rows}):
        yield from _named([row for row in rows if row["set"] == name], f"  {name}: ", ("", "", ""))
    for label, name in VOTED_EMOTIONS.items():
        own = (name in _names(row) for row in rows if row["emotion"] == label)
        yield f"  {name} named rightly", share(own), ""
    angry = [row for row in rows if row["emotion"] == "anger" and row.get("intensity") != "normal"]
    yield (
        "Full-blown anger worded as mild",
        share(level == SOMEWHAT for level in _levels(angry, "Anger")),
        "<= 40%",
    )
    levels = _levels(rows)
    yield (
        "Emotion words on each rung, mildest first",
        ", ".join(str(levels.count(n)) for n in range(1, 5)),
        "",
    )
    for intensity in ("normal", "strong"):
        if levels := _levels([row for row in rows if row.get("intensity") == intensity]):
            yield f"Mean rung of takes acted at {intensity} intensity", f"{mean(levels):.2f}", ""
    yield "Acted takes called a narrator or newsreader", _saying(rows, NARRATING.search), "<= 5%"
    yield from _shouts([row for row in rows if "intensity" in row])


def _named(rows: list[Row], prefix: str, bars: tuple[str, str, str]) -> Figures:
    yield prefix + "Emotion words that are right", share(_right(rows)), bars[0]
    yield (
        prefix + "Emotional takes named",
        share(r["words"] for r in rows if r["emotion"] != "neutral"),
        bars[1],
    )
    yield (
        prefix + "Neutral takes given an emotion",
        share(r["words"] for r in rows if r["emotion"] == "neutral"),
        bars[2],
    )


def _shouts(rows: list[Row]) -> Figures:
    """A level only shows a shout in a corpus that was recorded at one gain, as RAVDESS was."""
    level = {row["audio"]: loud_db(wave_of(Path(row["audio"]))) for row in rows}
    neutral = [row for row in rows if row["emotion"] == "neutral"]
    rises = [
        (level[row["audio"]] - median(own), bool(re.search("shout|yell", row["said"])))
        for row in rows
        if (own := [level[each["audio"]] for each in neutral if each["speaker"] == row["speaker"]])
    ]
    yield (
        f"Shouts that are {SHOUTED_DB} dB over their actor's neutral",
        share(db >= SHOUTED_DB for db, said in rises if said),
        "",
    )
    yield "Takes 25 dB over it that are called a shout", share(said for db, said in rises if db >= 25), ""


def voice_acting(data: Path, scratch: Path) -> Figures:
    if not (given := unseen(data, "emotions")):
        yield "Voice acting", "DATA/unseen has none", ""
        return
    rows = run(given, scratch / "voice_acting")
    said = {row["audio"]: row["words"] for row in rows}
    clear = [said.get(row["audio"]) for row in given if max(row["emotions"].values()) >= CLEAR_SCORE]
    yield "Voice acting that LAION scores 3 or more, given an emotion", share(clear), ">= 60%"
    borne_out = (
        max(row["emotions"].get(each, 0) for each in NEAR[name]) >= SOME_SCORE
        for row in rows
        for name in _names(row)
    )
    yield "Its emotions that LAION's scores bear out", share(borne_out), ""
    angry = [row for row in rows if row["emotions"].get("Anger", 0) >= CLEAR_SCORE]
    yield (
        "Its full-blown anger worded as mild",
        share(level == SOMEWHAT for level in _levels(angry, "Anger")),
        "<= 40%",
    )
    yield "Its takes called a narrator or newsreader", _saying(rows, NARRATING.search), "<= 5%"
    r = np.corrcoef([(row["genuineness"], row["heard_genuineness"]) for row in rows], rowvar=False)[0, 1]
    yield "Its genuineness against LAION's", f"r {r:.2f}", ""


def monologues(data: Path, scratch: Path) -> Figures:
    """Many takes end in half a minute of silence, so a length runs from the first loud sound to the last."""
    scenes = [row for row in read_manifest(data / "takes") if row["set"] == "scenes"][::2]
    rows = run(scenes, project := scratch / "monologues")
    spans, length, exported, loud, lost = query(project, SPANS), 0, 0, 0, 0
    for row in rows:
        wave = wave_of(Path(row["path"]))
        is_loud = levels_db(wave) > loud_db(wave) - 10
        in_clip, in_either = np.zeros((2, len(is_loud)), bool)
        for span in (span for span in spans if span["path"] == row["path"]):
            frames = slice(*(round(span[edge] * SOUND_FRAMES_PER_S) for edge in ("start_s", "end_s")))
            in_clip[frames] |= span["exported"]
            in_either[frames] = True
        first, last = np.flatnonzero(is_loud)[[0, -1]]
        length, exported = length + last - first, exported + in_clip[first:last].sum()
        loud, lost = loud + is_loud.sum(), lost + (is_loud & ~in_either).sum()
    yield "Monologues of which anything is exported", f"{len(rows)} of {len(scenes)}", ""
    yield "Their length that is exported", f"{exported / length:.0%}", ">= 75%"
    yield "Their loud sound that is in no clip and no rejection", f"{lost / loud:.2%}", "none"
    yield "Monologues called a narrator or newsreader", _saying(rows, NARRATING.search), "<= 5%"


SECTIONS = (corpora, voice_acting, monologues)


def _names(row: Row) -> set[str]:
    return {word["name"] for word in row["words"]}


def _right(rows: Iterable[Row]) -> list[bool]:
    return [name == VOTED_EMOTIONS.get(row["emotion"]) for row in rows for name in _names(row)]


def _levels(rows: Iterable[Row], name: str | None = None) -> list[int]:
    return [word["level"] for row in rows for word in row["words"] if name in (None, word["name"])]


def _saying(rows: Iterable[Row], test: Callable[[str], object]) -> str:
    return share(test(row["said"]) for row in rows)
