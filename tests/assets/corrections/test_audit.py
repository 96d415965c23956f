from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pytest

from mosscap_assets.corrections.audit import AUDIT_FILE, Answer, audit_results, questions
from mosscap_assets.corrections.review_log import append_record


@pytest.fixture(scope="module")
def corpus():
    """Nine emotions in ten are anger, so a listener could do well without listening."""
    random, connection = np.random.default_rng(0), duckdb.connect()
    emotions = random.choice(["Anger", "Fear", "Impatience and Irritability"], 2000, p=[0.85, 0.1, 0.05])
    concepts = list(
        map(list, zip(emotions.tolist(), random.choice(["pace+", "pace-"], 2000).tolist(), strict=True))
    )
    connection.register("said", pl.DataFrame({"concepts": concepts}).with_row_index("place"))
    connection.execute(
        "CREATE TABLE sentences AS SELECT *, place::VARCHAR AS sentence_id, "
        "md5_number_lower(sentence_id) AS lot FROM said"
    )
    return connection


def test_no_phrase_is_ours_more_often_than_it_is_a_decoy(corpus):
    asked = questions(corpus, 0)
    assert Counter(q.concept for q in asked) == Counter(q.decoy for q in asked)
    assert {"Anger", "Impatience and Irritability"} not in [set(q.options) for q in asked]
    assert np.mean([q.options[0] == q.concept for q in asked]) == pytest.approx(0.5, abs=0.08)


def test_the_seed_alone_decides_the_sample(corpus):
    first, again, other = (questions(corpus, seed) for seed in (0, 0, 1))
    assert (
        first == again
        and len({q.sentence_id for q in first} & {q.sentence_id for q in other}) < len(first) / 2
    )


def test_figures_count_first_answers_about_what_is_still_said(corpus, tmp_path):
    paces = [q for q in questions(corpus, 0) if q.concept.startswith("pace")]
    (tmp_path / AUDIT_FILE).write_text('{"sentence_id": "cut sh')
    for question, chose in zip(paces, ["ours"] * 14 + ["unsure"] * 2 + ["decoy"] * 4, strict=False):
        append_record(tmp_path / AUDIT_FILE, Answer(**question._asdict(), chose=chose))
    append_record(tmp_path / AUDIT_FILE, Answer(**paces[19]._asdict(), chose="ours"))
    append_record(tmp_path / AUDIT_FILE, Answer(sentence_id="7", concept="Awe", decoy="Fear", chose="ours"))
    pace, every = audit_results(tmp_path, corpus)
    assert pace[:5] == ("pace", 20, 14, 2, 0.75) and every[1:] == pace[1:]
    assert (pace.low, pace.high) == pytest.approx((0.531, 0.888), abs=0.001)
