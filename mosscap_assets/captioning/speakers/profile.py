"""What is settled once for each speaker, over all their sentences, and what ordinary speech is like."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mosscap_assets.captioning.baselines.baseline import MAD_TO_STD, score_matrix
from mosscap_assets.captioning.sentence_table import (
    PROFILE_INPUTS,
    PROFILE_MEASURES,
    PROFILE_SCHEMA,
    PROFILE_SCORES,
    ROUSING,
    SPEAKER_PREFIX,
    SUPPLIED,
)
from mosscap_assets.captioning.speakers.emotions import plainest_columns
from mosscap_assets.captioning.speakers.person import (
    P_FEMALE,
    P_MALE,
    UNSURE,
    Person,
    estimate_ages,
    estimate_genders,
    identify,
)
from mosscap_resources.dsp.prosody import MEASURES
from mosscap_resources.records import Floats
from mosscap_resources.scorers.catalog import DIMENSIONS, SPEAKER_SCORES
from mosscap_resources.scorers.emotion_classes import NAMED_SCORE
from mosscap_resources.text.ages import CHILD

NORMS_FILE = Path(__file__).with_name("norms.json")
RATIOS = {"pace": 0, "range": 1}
"""The measures that are heard as ratios, and what is added to keep each from zero."""
MIN_SENTENCES = 4
"""With fewer, a speaker's own median says little."""
SHORTEST_DESCRIBED_S = 2.0
"""A speaker's only line shows neither their timbre nor an adult's age if it is shorter."""
ROUSED, ROUSED_IF_FEW = 3.1, 2.7
"""The mean of arousal and tension from which a sentence does not show its speaker's usual voice."""
MIN_PITCHED_SHARE = 0.3
MIXED_SHARE = 0.25
"""With this share of sentences clearly of each gender, one name was given to several people."""


def spread_columns(measure: str) -> list[pl.Expr]:
    """Aggregates: the measure's median, its wobble on the scale of `scaled`, and how many have it."""
    value = pl.col(measure)
    perceptual = (value + RATIOS[measure]).log() if measure in RATIOS else value
    return [
        pl.col(measure).median(),
        ((perceptual - perceptual.median()).abs().median() * MAD_TO_STD).alias(f"{measure}_wobble"),
        pl.col(measure).count().alias(f"{measure}_n"),
    ]


def _with_calm(sentences: pl.DataFrame, *speaker: str) -> pl.DataFrame:
    """Adds `roused`, and `usual`: the calm sentences where the speaker has enough of them, or else all."""
    is_scored = pl.any_horizontal(pl.col(*PROFILE_SCORES, *PROFILE_MEASURES).is_not_null())
    is_few = is_scored.sum().over(speaker) < MIN_SENTENCES
    effort = pl.mean_horizontal("AROU", "TENS") >= pl.when(is_few).then(ROUSED_IF_FEW).otherwise(ROUSED)
    roused = (effort | (pl.max_horizontal(ROUSING) > NAMED_SCORE)).fill_null(False)
    marked = sentences.with_columns(scored=is_scored, roused=roused)
    calm = pl.col("scored") & ~pl.col("roused")
    return marked.with_columns(usual=calm | (pl.col("scored") & (calm.sum().over(speaker) < MIN_SENTENCES)))


def _only_usual(*columns: str) -> pl.Expr:
    return pl.when("usual").then(pl.col(columns))


def profiles(sentences: pl.DataFrame, *speaker: str) -> pl.DataFrame:
    """A row for each value of the `speaker` columns. Rejected sentences count too, where they were scored."""
    male = pl.col("p_male")
    mixed = pl.min_horizontal((male >= P_MALE).mean(), (male <= P_FEMALE).mean()) >= MIXED_SHARE
    return (
        _with_calm(sentences.select(*speaker, *SUPPLIED, *PROFILE_INPUTS), *speaker)
        .with_columns(_only_usual(*PROFILE_SCORES, *PROFILE_MEASURES))
        .group_by(speaker)
        .agg(
            *(pl.col(name).drop_nulls().mode().sort().first() for name in SUPPLIED),
            *(column for name in PROFILE_MEASURES for column in spread_columns(name)),
            pl.col(PROFILE_SCORES).exclude("p_male").median(),
            *plainest_columns(),
            p_male=pl.when(mixed).then(0.5).otherwise(male.median()),
            sentences=pl.col("usual").sum(),
            mean_features=pl.lit(None),
            roused=2 * (pl.col("roused") & pl.col("usual")).sum() > pl.col("usual").sum(),
        )
        # In a voice that has no pitch to speak of, the odd sentence with one caught a whistle or a hum.
        .with_columns(pl.when(pl.col("pitch_n") >= MIN_PITCHED_SHARE * pl.col("sentences")).then("pitch"))
        .select(*speaker, *PROFILE_SCHEMA)
        .cast(PROFILE_SCHEMA)
        # A last digit is no reason to caption a speaker's other recordings again.
        .with_columns(pl.col(pl.Float32).round(2))
    )


def with_speakers(sentences: pl.DataFrame, named: pl.DataFrame | None = None) -> pl.DataFrame:
    """Fills in each sentence's speaker: their `named` profile, or else their profile in this recording."""
    ids = ("recording_id", "speaker")
    own = profiles(sentences, *ids)
    if named is not None:
        own = own.update(named.select(*ids, *PROFILE_SCHEMA), on=ids)
    usual = _with_calm(sentences, *ids).select(*ids, _only_usual("loudness"))
    levels = usual.group_by(ids).agg(spread_columns("loudness"))
    columns = own.join(levels, on=ids).rename(lambda name: name if name in ids else SPEAKER_PREFIX + name)
    return sentences.with_columns(
        sentences.select(ids).join(columns, on=ids, how="left", maintain_order="left")
    )


@dataclass(frozen=True)
class SpeakerProfiles:
    """Each sentence's speaker. Matrices have a column per measure, on the scale of `scaled`."""

    persons: list[Person]
    sentences: NDArray[np.integer]
    barely_heard: NDArray[np.bool_]
    roused: NDArray[np.bool_]
    scores: Floats
    """The median of each dimension."""
    median: Floats
    wobble: Floats
    count: Floats
    usual_low: Floats
    usual_high: Floats
    """With `usual_low`: the median of ordinary speakers like them, or its bounds where that is unsure."""

    def from_usual(self, values: Floats) -> Floats:
        return values - np.clip(values, self.usual_low, self.usual_high)


def speakers_of(sentences: pl.DataFrame) -> SpeakerProfiles:
    """`sentences` has been through `with_speakers`."""

    def matrix(names: list[str]) -> Floats:
        return score_matrix(sentences, [SPEAKER_PREFIX + name for name in names])

    p_male, p_child, age_years, gend, agev = matrix([*SPEAKER_SCORES, "GEND", "AGEV"]).T
    counts = sentences[SPEAKER_PREFIX + "sentences"].to_numpy()
    # What a recording's own row says wins over what was said of its speaker elsewhere.
    supplied = sentences.select(pl.coalesce(name, SPEAKER_PREFIX + name) for name in SUPPLIED)
    seconds = (sentences["end_s"] - sentences["start_s"]).to_numpy()
    barely_heard = (counts <= 1) & (seconds < SHORTEST_DESCRIBED_S)
    ages = np.array(estimate_ages(p_child, age_years, agev, counts), dtype=object)
    ages[barely_heard & (ages != CHILD) & (ages != UNSURE)] = None
    estimates = estimate_genders(p_male, gend), ages.tolist()
    persons = list(map(cache(identify), *(column.to_list() for column in supplied), *estimates))
    usual = np.array(list(map(_usual, persons, sentences["language"].to_list())), np.float32)
    return SpeakerProfiles(
        persons,
        counts,
        barely_heard,
        sentences[SPEAKER_PREFIX + "roused"].fill_null(False).to_numpy(),
        matrix(list(DIMENSIONS)),
        scaled(matrix(list(MEASURES))),
        matrix([f"{name}_wobble" for name in MEASURES]),
        matrix([f"{name}_n" for name in MEASURES]),
        scaled(usual[:, 0]),
        scaled(usual[:, 1]),
    )


def scaled(values: Floats) -> Floats:
    """A column per measure, on the scale on which equal steps sound alike."""
    columns = zip(MEASURES, values.T, strict=True)
    return np.column_stack(
        [np.log(each + RATIOS[name]) if name in RATIOS else each for name, each in columns]
    )


@cache
def _norms() -> dict[str, Any]:
    return json.loads(NORMS_FILE.read_bytes())


@cache
def _usual(person: Person, language: str | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    norms = _norms()
    adults = [person.gender] if person.gender in ("female", "male") else ["female", "male"]
    groups = {CHILD: [CHILD], UNSURE: [CHILD, "female"], "teenage": [CHILD, *adults]}.get(
        person.age.band, adults
    )
    pace = norms["pace_by_language"].get(language, norms["pace"])
    paces = [pace * (norms["childs_share_of_pace"] if group == CHILD else 1) for group in groups]
    pitches = [norms["pitch"][group] for group in groups]
    low, high = ((bound(paces), bound(pitches), norms["range"], np.nan) for bound in (min, max))
    return low, high
