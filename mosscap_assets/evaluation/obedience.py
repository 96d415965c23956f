"""Compares each take with its control, and sums the pairs up for each concept."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from mosscap_assets.captioning.baselines.baseline import Baseline
from mosscap_assets.captioning.lexicon import concept_of
from mosscap_assets.captioning.lexicon.concepts import SHOUT, WHISPER
from mosscap_assets.captioning.lexicon.intensity import SOMEWHAT
from mosscap_assets.corrections.audit import wilson_interval
from mosscap_assets.evaluation.judging import JudgedTake, Outcome, Row
from mosscap_assets.evaluation.prompts import GENDER, LENGTH, PAUSE
from mosscap_assets.project import Project
from mosscap_assets.stages.evaluations import OBEDIENCE, TAKES
from mosscap_resources.scorers.base import BURSTS, HearsBursts
from mosscap_resources.scorers.catalog import SCORES

MEASURED, ESTIMATED, NOT_JUDGED = "measured", "estimated", "not judged"
OBEYED_FROM = 0.7
# What counts as noticeable, in the unit beside it. Two takes by Piper's voices seldom differ by as much.
_MEASURES = {
    "pace": (10.0, "%"),
    "pitch": (1.5, "semitones"),
    "range": (35.0, "%"),
    "loudness": (3.0, "dB"),
}
_EFFORTS = {WHISPER: "S_WHIS", SHOUT: "AROU"}
_ADVICE = {
    PAUSE: "Raise augment.pause_share, or lower captions.min_pause_s.",
    LENGTH: "Raise augment.duration_share.",
    GENDER: "Add speakers of both genders, and give their gender in a manifest.",
    "voice": "Add such voices, with a speaker's name so that each is described from many sentences.",
    "burst": "Add recordings with this sound, and tag it in their transcripts.",
    "class": "Label more examples and run `mosscap fit --apply`, or raise export.rare_emotion_factor.",
    "delivery": "Lower augment.bare_share, raise captions.top_k, or add recordings in which it varies.",
}


class Judge(NamedTuple):
    kind: str
    unit: str = ""
    noticeable: float = math.inf
    value: Callable[[JudgedTake, int | None], float | None] = lambda *_: None
    """Of one sentence or of the whole take. It grows in the direction that the concept asks for."""

    def change(self, take: JudgedTake, control: JudgedTake, sentence: int | None = None) -> float | None:
        if take.outcome is not Outcome.SPOKEN or control.outcome is not Outcome.SPOKEN:
            return None
        value, before = self.value(take, sentence), self.value(control, sentence)
        return None if value is None or before is None else value - before

    def is_noticeable(self, change: float | None) -> bool:
        return change is not None and change >= self.noticeable


def _mean(column: str, scale: Callable[[float], float]) -> Callable[[JudgedTake, int | None], float | None]:
    def value(take: JudgedTake, sentence: int | None) -> float | None:
        rows = [row for row in take.rows_of(sentence) if row[column] is not None]
        weights = [row["end_s"] - row["start_s"] for row in rows]
        return scale(float(np.average([row[column] for row in rows], weights=weights))) if rows else None

    return value


def _percent(value: float) -> float:
    """Differences of this are nearly percentages, and the same size up as down."""
    return 100 * math.log(max(value, 0.1))


def judge_of(concept: str, rows: Sequence[Row], project: Project, baseline: Baseline | None) -> Judge:
    """`rows` are all that were heard, which show what the scorer can tell."""
    lexicon, settings = project.lexicon, project.settings
    name = concept.removeprefix("voice.")
    sign, name = -1 if name.endswith("-") else 1, name.rstrip("+-")
    if name in _MEASURES:
        least, unit = _MEASURES[name]
        return Judge(MEASURED, unit, least, _mean(name, lambda x: sign * (_percent(x) if unit == "%" else x)))
    if concept == PAUSE:
        return Judge(MEASURED, "s", 0.4, lambda take, _: take.pause_s)
    if concept == LENGTH:
        return Judge(MEASURED, "%", 15, lambda take, _: _percent(take.duration_s or 0))
    if concept.startswith("burst."):

        def holds(row: Row) -> bool:
            labels = [row["located_burst"], *(sound["kind"] for sound in row["sounds"] or ())]
            return any(concept_of(lexicon.burst_for_label(label) or "") == concept for label in labels)

        known = holds({"located_burst": None, "sounds": [{"kind": kind} for kind in BURSTS]})
        hears = isinstance(settings.scorer, HearsBursts) and settings.scorer.hears_bursts(
            settings.scorer_settings
        )
        if (known and hears) or any(map(holds, rows)):
            return Judge(ESTIMATED, "bursts", 1, lambda take, _: float(any(map(holds, take.rows))))
    column = "p_male" if concept == GENDER else _EFFORTS.get(name, name)
    if column in (*SCORES, "p_male") and any(row[column] is not None for row in rows):
        if concept == GENDER:
            return Judge(ESTIMATED, "probability", 0.5, _mean(column, float))
        if baseline and column in baseline.scores:
            spread = baseline.scores[column].spread
            return Judge(ESTIMATED, "spreads", 1, _mean(column, lambda x: sign * x / spread))
    return Judge(NOT_JUDGED)


def results(
    takes: Mapping[str, JudgedTake], project: Project, baseline: Baseline | None, taught: Mapping[str, int]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows of the views `obedience` and `evaluation_takes`, as yet without the evaluation's name."""
    heard = [row for take in takes.values() for row in take.rows]
    tested = defaultdict(list)
    for take in takes.values():
        if take.prompt.test:
            tested[take.prompt.test.concept].append(take)
    judges = {concept: judge_of(concept, heard, project, baseline) for concept in tested}
    summaries = [
        {"concept": concept, "training_rows": taught.get(concept, 0)} | _summary(judges[concept], own, takes)
        for concept, own in tested.items()
    ]
    for row in summaries:
        if row["verdict"] not in ("obeyed", NOT_JUDGED):
            concept = str(row["concept"])
            kind = "class" if concept in project.lexicon.classes else concept.partition(".")[0]
            row["advice"] = _ADVICE.get(kind, _ADVICE["delivery"])
    rows = [_take_row(take, takes, judges) for take in takes.values()]
    return pl.DataFrame(summaries, OBEDIENCE.columns), pl.DataFrame(rows, TAKES.columns)


def _take_row(
    take: JudgedTake, takes: Mapping[str, JudgedTake], judges: Mapping[str, Judge]
) -> dict[str, Any]:
    prompt = take.prompt
    row = prompt.model_dump() | vars(take) | {"test": None, "has_markup": _has_direction(take)}
    if test := prompt.test:
        judge = judges[test.concept]
        change = judge.change(take, takes[test.control], test.sentence)
        obeyed = None if judge.kind == NOT_JUDGED else judge.is_noticeable(change)
        row |= test.model_dump() | {"test": test.kind, "change": change, "obeyed": obeyed}
    return {name: row.get(name) for name in TAKES.columns}


def _has_direction(take: JudgedTake) -> bool:
    """Every script has durations, so those do not count."""
    return any(not bracket.endswith("duration]") for bracket in take.prompt.markup)


def _summary(judge: Judge, tested: Sequence[JudgedTake], takes: Mapping[str, JudgedTake]) -> dict[str, Any]:
    by_kind = defaultdict(list)
    for take in tested:
        assert take.prompt.test
        by_kind[take.prompt.test.kind].append((take, takes[take.prompt.test.control], take.prompt.test))
    pairs, passages = by_kind["pair"], by_kind["neighbours"]
    if judge.kind == NOT_JUDGED or not pairs:
        return {"judge": judge.kind, "pairs": len(pairs), "verdict": NOT_JUDGED}

    def share(changes: Sequence[float | None]) -> float | None:
        return float(np.mean(list(map(judge.is_noticeable, changes)))) if changes else None

    changes = [judge.change(take, control) for take, control, _ in pairs]
    repeats = [[takes[name] for name in test.chance] for *_, test in pairs]
    by_chance = [judge.change(one, other) for both in repeats for one, other in (both, both[::-1])]
    obeyed, chance = share(changes) or 0, share([each for each in by_chance if each is not None])
    low, high = wilson_interval(obeyed, len(pairs))
    is_real = obeyed > 0 and low > (chance or 0) + 0.1 * (obeyed < OBEYED_FROM)
    strong = {test.control: change for (*_, test), change in zip(pairs, changes, strict=True)}
    steps = [
        very - slightly
        for take, control, test in by_kind["rung"]
        if test.level == SOMEWHAT
        and (slightly := judge.change(take, control)) is not None
        and (very := strong.get(test.control)) is not None
    ]
    beside = [judge.change(take, control, at) for take, control, _ in passages for at in (0, 2)]
    errors = [
        abs((take.pause_s if test.concept == PAUSE else take.duration_s or 0) - take.prompt.asked_s)
        for directed, control, test in pairs
        for take in (directed, control)
        if take.prompt.asked_s and take.outcome is Outcome.SPOKEN
    ]
    return {
        "judge": judge.kind,
        "pairs": len(pairs),
        "obeyed": obeyed,
        "obeyed_low": low,
        "obeyed_high": high,
        "chance": chance,
        "verdict": "not obeyed" if not is_real else "obeyed" if obeyed >= OBEYED_FROM else "partly obeyed",
        **_mean_with_interval([each for each in changes if each is not None]),
        "unit": judge.unit,
        "noticeable": judge.noticeable,
        "very_over_slightly": float(np.mean(np.array(steps) > 0)) if steps and is_real else None,
        "among_others": share(
            [judge.change(take, control, test.sentence) for take, control, test in passages]
        ),
        "leaked": share([each for each in beside if each is not None]),
        "error_s": float(np.mean(errors)) if errors else None,
    }


def _mean_with_interval(changes: Sequence[float]) -> dict[str, float]:
    if len(changes) < 2:
        return {"effect": changes[0]} if changes else {}
    from scipy.special import stdtrit

    mean, count = float(np.mean(changes)), len(changes)
    margin = float(stdtrit(count - 1, 0.975) * np.std(changes, ddof=1) / math.sqrt(count))
    return {"effect": mean, "effect_low": mean - margin, "effect_high": mean + margin}
