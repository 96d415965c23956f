"""Measures ordinary speech, and writes the norms that a speaker is described against.

Usage: python benchmarks/fit_norms.py DATA

Pace and adults' pitch come from Common Voice. Children come from speechocean, and since all its speakers
read in a foreign language, their pace is taken as a share of its adults'.
"""

import json
import sys
from pathlib import Path

import polars as pl

from mosscap_assets.captioning.speakers.profile import NORMS_FILE
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.dsp.prosody import measure_prosody
from mosscap_resources.text.ages import OLDEST_CHILD

PRIOR_SPEAKERS = 8
"""A language with few speakers is drawn towards all languages, as if it had this many more like them."""


def speakers(folder: Path) -> pl.DataFrame:
    rows = [json.loads(line) for line in (folder / "manifest.jsonl").read_text("utf-8").splitlines()]
    measured = [
        {name: row.get(name) for name in ("set", "speaker", "language", "gender", "age")}
        | measure_prosody(load_audio(folder / row["audio"]), row["text"], row["language"])._asdict()
        for row in rows
        if row["set"] in ("commonvoice", "speechocean")
    ]
    by_speaker = pl.DataFrame(measured, infer_schema_length=None).group_by("set", "speaker", "language")
    return by_speaker.agg(pl.col("gender", "age").first(), pl.col("pace", "pitch", "range").median())


def norms(everyone: pl.DataFrame) -> dict:
    adults = everyone.filter(pl.col("age") >= 20, set="commonvoice")
    learners = everyone.filter(set="speechocean")
    children = learners.filter(pl.col("age") <= OLDEST_CHILD)
    usual = adults["pace"].median()
    by_language = adults.drop_nulls("pace").group_by("language").agg(pl.col("pace").median(), pl.len())
    groups = {
        "female": adults.filter(gender="female"),
        "male": adults.filter(gender="male"),
        "child": children,
    }
    return {
        "credit": "Mozilla Common Voice (CC0 1.0) and speechocean762 (Zhang and others, CC BY 4.0).",
        "pitch": {name: round(group["pitch"].median(), 1) for name, group in groups.items()},
        "range": round(adults["range"].median(), 1),
        "pace": round(usual, 1),
        "childs_share_of_pace": round(
            children["pace"].median() / learners.filter(pl.col("age") >= 18)["pace"].median(), 2
        ),
        "pace_by_language": {
            language: round((pace * count + usual * PRIOR_SPEAKERS) / (count + PRIOR_SPEAKERS), 1)
            for language, pace, count in by_language.sort("language").iter_rows()
        },
    }


if __name__ == "__main__":
    found = norms(speakers(Path(sys.argv[1]) / "voices"))
    NORMS_FILE.write_text(json.dumps(found, indent=1) + "\n", "utf-8")
    print(json.dumps(found))
