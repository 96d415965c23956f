import json

import duckdb
import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from mosscap_assets.captioning.baselines.baseline import (
    Baseline,
    BaselineSettings,
    read_baseline,
    write_baseline,
)
from mosscap_assets.captioning.baselines.corpus import compute_baselines
from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.catalog import SCORES

DEFAULTS = BaselineSettings()
RANDOM = np.random.default_rng(0)
BELL = RANDOM.normal(3, 0.9, 1000).astype(np.float32)


def computed(groups="all", threads=1, settings=DEFAULTS, **scores):
    frame = pl.DataFrame(scores).with_columns(
        *(pl.lit(None).alias(name) for name in SCORES if name not in scores),
        baseline=pl.lit(groups) if isinstance(groups, str) else pl.Series(groups),
    )
    with duckdb.connect(config={"threads": threads}) as connection:
        connection.register("given", frame.with_columns(pl.col(SCORES).cast(pl.Float32)))
        return compute_baselines(connection, "SELECT * FROM given", "laion", settings)


def test_both_statistics_match_numpy_and_skip_what_is_missing():
    with_gaps = [*BELL.tolist(), None, float("nan")]
    robust = computed(AROU=with_gaps)["all"]
    assert list(robust.scores) == ["AROU"]
    stats, mad = robust.scores["AROU"], np.median(np.abs(BELL - np.median(BELL)))
    assert (stats.median, stats.spread, stats.n) == pytest.approx((np.median(BELL), 1.4826 * mad, 1000))
    stats = computed(AROU=with_gaps, settings=BaselineSettings(statistic="mean"))["all"].scores["AROU"]
    assert (stats.median, stats.spread) == pytest.approx((BELL.mean(), BELL.std(ddof=1)), abs=1e-5)


def test_a_zero_inflated_score_takes_the_winsorised_deviation():
    anger = np.concatenate([np.zeros(800), np.linspace(0.5, 2, 199), [500.0]])
    stats = computed(Anger=anger)["all"].scores["Anger"]
    assert stats.mad == 0
    assert stats.spread == pytest.approx(anger.clip(0, np.quantile(anger, 0.99)).std(ddof=1), abs=1e-4)


def test_a_near_constant_score_gets_the_floor():
    scores = computed(WARM=2.8 + BELL / 100, Awe=np.zeros(1000))["all"].scores
    assert (scores["WARM"].spread, scores["Awe"].spread) == (0.3, 0.2)


def test_row_order_and_threads_change_nothing():
    values = RANDOM.gamma(0.2, 1, 30_000).astype(np.float32)
    assert computed(Fear=values) == computed(threads=4, Fear=RANDOM.permutation(values))


def test_each_group_has_its_own_statistics():
    baselines = computed(["de", "en"] * 500, TEMP=np.tile([1.0, 4.0], 500))
    assert {name: baseline.scores["TEMP"].median for name, baseline in baselines.items()} == {
        "de": 1,
        "en": 4,
    }


def test_a_group_too_small_or_unnamed_is_an_error():
    with pytest.raises(MosscapError, match=r"too small.*needs 20.*'ja' has 8"):
        computed(["en"] * 992 + ["ja"] * 8, AROU=BELL)
    with pytest.raises(MosscapError, match="too small"):
        computed(AROU=BELL[:0])
    with pytest.raises(MosscapError, match="500 scored sentences have no domain"):
        computed(["films", None] * 500, settings=BaselineSettings(source="domain"), AROU=BELL)


def test_a_baseline_survives_a_frame_and_a_file(tmp_path):
    by_mean = BaselineSettings(statistic="mean")
    baseline = computed(AROU=BELL, Awe=np.zeros(1000), settings=by_mean)["all"]
    write_baseline(tmp_path / "saved.json", Baseline.from_frame(baseline.to_frame(), "laion"))
    assert read_baseline(tmp_path / "saved.json", ["laion"], by_mean) == baseline
    by_median = read_baseline(tmp_path / "saved.json", ["laion"], DEFAULTS)
    assert by_median == computed(AROU=BELL, Awe=np.zeros(1000))["all"]
    assert by_median.key != baseline.key


def test_laions_file_is_read_and_belongs_to_laion(shared_data):
    path = shared_data / "scores" / "published_baseline.json"
    scores = read_baseline(path, ["laion"], DEFAULTS).scores
    assert set(scores) == set(SCORES)
    assert (scores["AROU"].median, scores["AROU"].spread, scores["R_MIXD"].spread) == (2.454, 1.2189, 0.79)
    with pytest.raises(MosscapError, match="belongs to the scorer laion, but the scores come from probe:1"):
        read_baseline(path, ["probe:1"], DEFAULTS)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "expected one JSON object"),
        ({"name": "package"}, "holds no score"),
        ({"format": 2}, "format 2"),
        ({"format": 1, "scores": {}}, '"scorer"'),
        ({"format": 1, "scorer": "laion", "scores": {"LOUD": {}}}, "'LOUD' is not a score"),
        ({"AROU": {"median": "2,4", "spread": 1}}, "AROU.median"),
        ({"AROU": {"median": float("nan"), "spread": 1}}, "AROU.median.*finite"),
        ({"AROU": {"median": 2, "spread": -1}}, "AROU.spread"),
        ({"AROU": {"median": 2}}, "AROU needs spread"),
    ],
)
def test_a_bad_file_is_refused_by_name_and_cause(tmp_path, document, message):
    (tmp_path / "bad.json").write_text(json.dumps(document))
    with pytest.raises(MosscapError, match=f"bad.json.*{message}"):
        read_baseline(tmp_path / "bad.json", [], DEFAULTS)


def test_a_path_may_stand_as_the_source_but_a_typo_may_not():
    assert BaselineSettings(source="mine.json") == BaselineSettings(source="file", file="mine.json")
    with pytest.raises(ValidationError, match="'corpus'"):
        BaselineSettings(source="corpsu")
    with pytest.raises(ValidationError, match=r"needs baseline\.file"):
        BaselineSettings(source="file")
