"""The probe scorer's bars: the shipped heads' cross-validation, and a real run on recordings they never met.

The section `probe.captions`, which is not in the report, prints each sentence's caption.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from benchmarks.figures import Figures, ratio, share
from benchmarks.running import mosscap, query, write_manifest
from mosscap_assets.captioning.lexicon import load_lexicon
from mosscap_assets.captioning.speakers.person import TRUE_YEARS, UNSURE, estimate_ages, estimate_genders
from mosscap_assets.fitting.dataset.examples import VOTED_EMOTIONS
from mosscap_assets.fitting.heads import checks
from mosscap_assets.fitting.shipped.corpus import Take, read_takes
from mosscap_resources.asr.parakeet.backend import LANGUAGES
from mosscap_resources.scorers.catalog import DIMENSIONS
from mosscap_resources.scorers.probe.heads import AGE, Heads
from mosscap_resources.scorers.probe.heads import CHILD as P_CHILD
from mosscap_resources.scorers.probe.scorer import SHIPPED_HEADS
from mosscap_resources.text.ages import ADULT_YEARS, CHILD

Row = dict[str, Any]

# Each is among the patterns that fitting/shipped leaves out of the heads.
HELD_OUT = ("thorsten", "librivox", "dev0?.flac", "cv_[01]*", "speechocean_*[05]")
CLIPS_OF_A_CHILD, CLIPS_OF_AN_ADULT = 3, 1
WORDS = load_lexicon().words
SENTENCES = """
SELECT r.path, c.caption, c.instruction, s.genuineness, s.p_male, s.p_child, s.age_years
FROM captions c
JOIN sentence_scores s USING (sentence_id)
JOIN alignments a USING (sentence_id)
JOIN raw_audio r ON r.recording_id = c.recording_id
ORDER BY r.path, a.start_s
"""


def cross_validated(data: Path, scratch: Path) -> Figures:
    """`mosscap fit` measured these and stored them with the heads."""
    description = Heads.read(SHIPPED_HEADS).description
    figure = {head.name: head.figure for head in description.heads + description.left_out}
    dimensions = [head.figure for head in description.heads if head.name in DIMENSIONS]
    bars = {
        checks.GENDER_STATED: ">= 70%",
        checks.GENDER_RIGHT: ">= 97%",
        checks.PLAIN_WITH_EMOTION: "<= 3%",
        checks.STRONG_RIGHT: ">= 85%",
    }
    lines = [
        ("VoiceNet dimensions shipped", str(len(dimensions)), ">= 45"),
        ("Their median r against LAION", f"{median(dimensions):.2f}", ">= 0.75"),
        ("Genuineness r", f"{figure['genuineness']:.2f}", ">= 0.6"),
        *((f"{name} AUC, acted speech", f"{figure[name]:.3f}", ">= 0.9") for name in VOTED_EMOTIONS.values()),
        ("Child AUC", f"{figure[P_CHILD]:.3f}", ">= 0.9"),
        ("Age r", f"{figure[AGE]:.2f}", ">= 0.6"),
        *((what, ratio(*count), bars.get(what, "")) for what, count in description.checks.items()),
    ]
    return ((f"Cross-validated: {what}", measured, bar) for what, measured, bar in lines)


def held_out(data: Path, scratch: Path) -> Figures:
    rows = captioned(data, scratch)
    for what, *figure in (*emotion_lines(rows), *age_lines(rows), *voice_lines(rows)):
        yield f"Held out: {what}", *figure


def captions(data: Path, scratch: Path) -> Figures:
    for row in captioned(data, scratch):
        label = f"{Path(row['path']).name} {row['emotion'] or row['age'] or ''}"
        yield f"{label} g={row['genuineness']:.1f}", str(row["caption"]), row["instruction"]


SECTIONS = (cross_validated, held_out)


def emotion_lines(rows: list[Row]) -> Figures:
    plain = [emotions_written(row) for row in rows if row["emotion"] in (None, "neutral")]
    yield "Ordinary sentences given an emotion", share(plain), "<= 3%"
    yield (
        "Ordinary sentences called a shout",
        share(says(row, WORDS.notes.shout) for row in rows if not row["emotion"]),
        "",
    )


def age_lines(rows: list[Row]) -> Figures:
    aged = [row for row in rows if row["age"]]
    for unit, groups in (("sentences", [[row] for row in aged]), ("speakers", grouped(aged, "speaker"))):
        p_male, p_child, years, true_years = np.array(
            [[median(row[name] for row in g) for name in ("p_male", P_CHILD, AGE, "age")] for g in groups]
        ).T
        unknown = np.full(len(groups), np.nan)
        bands = np.array(estimate_ages(p_child, years, unknown, np.array([len(group) for group in groups])))
        gendered = np.array(estimate_genders(p_male, unknown)).astype(bool) & ~np.isin(bands, [CHILD, UNSURE])
        children, adults = true_years <= 10, true_years >= ADULT_YEARS
        yield f"Children up to ten called a man or woman, {unit}", share(gendered[children]), "<= 10%"
        yield f"Children up to ten called a child, {unit}", share(bands[children] == CHILD), ">= 60%"
        yield f"Adults called a child, {unit}", share(bands[adults] == CHILD), "<= 4%"
        yield f"Adults who may be a child, {unit}", share(bands[adults] == UNSURE), "few"
        right = [
            TRUE_YEARS[band][0] <= age <= TRUE_YEARS[band][1]
            for band, age in zip(bands[adults], true_years[adults], strict=True)
            if band in TRUE_YEARS
        ]
        yield f"Adults' bands that are right, {unit}", share(right), ">= 80%"
    # As written. Each clip is its own speaker here, since the run is given no names.
    young = [row for row in aged if row["age"] <= 10]
    yield "Children's instructions that say man or woman", share([*map(stated_gender, young)]), "<= 10%"


def voice_lines(rows: list[Row]) -> Figures:
    adults = [row for row in rows if row["gender"] and (row["age"] or ADULT_YEARS) >= ADULT_YEARS]
    genders = [(stated_gender(row), row["gender"]) for row in adults]
    yield "Adults' gender stated", share([stated for stated, _ in genders]), ">= 70%"
    yield "Right where stated", share([stated == true for stated, true in genders if stated]), ">= 97%"
    whispers = [is_whisper(row) for row in rows if row["emotion"] == "whisper"]
    yield "The whisper reads as a whisper", share(whispers), "all"
    voiced = [is_whisper(row) for row in rows if row["emotion"] != "whisper"]
    yield "Voiced sentences read as a whisper", share(voiced), ""


def captioned(data: Path, project: Path) -> list[Row]:
    """Each kept sentence of a default run, with its take's labels. The run is told only the language."""
    takes = {str(take.path): take for take in held_out_takes(data)}
    mosscap("run", write_manifest(takes.values(), project / "held_out.jsonl"), "-p", project)
    return [vars(takes[row["path"]]) | row for row in query(project, SENTENCES)]


def held_out_takes(data: Path) -> Iterator[Take]:
    taken: Counter[str] = Counter()
    for take in read_takes(data / "speech") + read_takes(data / "voices"):
        names = take.corpus, take.speaker, take.path.name
        if not any(fnmatchcase(name, pattern) for name in names for pattern in HELD_OUT):
            continue
        if take.folder == "voices":
            taken[take.speaker] += 1
            wanted = CLIPS_OF_A_CHILD if take.age <= 10 else CLIPS_OF_AN_ADULT
            is_teenager = 10 < take.age < ADULT_YEARS
            if is_teenager or taken[take.speaker] > wanted or take.language not in LANGUAGES:
                continue
        yield replace(take, gender="male") if take.corpus == "thorsten" else take  # as its source says


def emotions_written(row: Row) -> set[str]:
    return {
        name
        for name, words in WORDS.emotions.items()
        if says(row, [*words.mild, *words.plain, *words.strong])
    }


def says(row: Row, phrases: Iterable[str]) -> bool:
    pattern = rf"\b({'|'.join(map(re.escape, phrases))})\b"
    return bool(re.search(pattern, f"{row['caption']} {row['instruction']}", re.IGNORECASE))


def stated_gender(row: Row) -> str | None:
    noun = re.search(r"\b(wo)?man\b", row["instruction"])
    return noun and ("female" if noun[1] else "male")


def is_whisper(row: Row) -> bool:
    return bool(re.search(r"whisper(?!y)", f"{row['caption']} {row['instruction']}", re.IGNORECASE))


def grouped(rows: list[Row], key: str) -> list[list[Row]]:
    return [[row for row in rows if row[key] == value] for value in sorted({row[key] for row in rows})]
