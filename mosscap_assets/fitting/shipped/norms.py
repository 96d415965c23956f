"""Measures ordinary speech, and writes the norms that a speaker is described against.

Pace and adults' pitch come from Common Voice. Children come from speechocean, and since all its speakers
read in a foreign language, their pace is taken as a share of its adults'.
"""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from mosscap_assets.fitting.shipped.corpus import Take, read_takes
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.dsp.prosody import measure_prosody
from mosscap_resources.text.ages import OLDEST_CHILD

PRIOR_SPEAKERS = 8
"""A language with few speakers is drawn towards all languages, as if it had this many more like them."""


def build_norms(data: Path, out: Path) -> None:
    takes = read_takes(data / "voices", "commonvoice", "speechocean")
    out.write_text(json.dumps(norms(_speaker_medians(takes)), indent=1) + "\n", "utf-8")


def _speaker_medians(takes: Sequence[Take]) -> pl.DataFrame:
    measured = [
        {name: getattr(take, name) for name in ("corpus", "speaker", "language", "gender", "age")}
        | measure_prosody(load_audio(take.path), take.text or "", take.language or "")._asdict()
        for take in takes
    ]
    by_speaker = pl.DataFrame(measured, infer_schema_length=None).group_by("corpus", "speaker", "language")
    return by_speaker.agg(pl.col("gender", "age").first(), pl.col("pace", "pitch", "range").median())


def norms(everyone: pl.DataFrame) -> dict:
    adults = everyone.filter(pl.col("age") >= 20, corpus="commonvoice")
    learners = everyone.filter(corpus="speechocean")
    children = learners.filter(pl.col("age") <= OLDEST_CHILD)
    usual = _median(adults, "pace")
    by_language = adults.drop_nulls("pace").group_by("language").agg(pl.col("pace").median(), pl.len())
    groups = {gender: adults.filter(gender=gender) for gender in ("female", "male")} | {"child": children}
    childs_share = _median(children, "pace") / _median(learners.filter(pl.col("age") >= 18), "pace")
    return {
        "credit": "Mozilla Common Voice (CC0 1.0) and speechocean762 (Zhang and others, CC BY 4.0).",
        "pitch": {name: round(_median(group, "pitch"), 1) for name, group in groups.items()},
        "range": round(_median(adults, "range"), 1),
        "pace": round(usual, 1),
        "childs_share_of_pace": round(childs_share, 2),
        "pace_by_language": {
            language: round((pace * count + usual * PRIOR_SPEAKERS) / (count + PRIOR_SPEAKERS), 1)
            for language, pace, count in by_language.sort("language").iter_rows()
        },
    }


def _median(speakers: pl.DataFrame, measure: str) -> float:
    return speakers.select(pl.median(measure)).item()
