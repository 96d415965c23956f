"""Learning a few labels, on generated embeddings: each is its speaker's voice, plus its class, plus noise."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

from mosscap_assets.captioning.labels.features import label_features, mean_features
from mosscap_assets.captioning.labels.learnt import LearntLabels, with_learnt_labels
from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.captioning.sentence_table import sentence_table
from mosscap_assets.fitting.learning.learner import Learner
from mosscap_assets.fitting.learning.sample import Sample
from mosscap_assets.fitting.learning.selection import next_to_label
from mosscap_resources.scorers.base import EMBEDDING_SIZE
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, recording, said

ANGRY, SURPRISED, BORED = "Anger:0", "Astonishment/Surprise:0", "Emotional Numbness:2m"
CLASSES = [NEUTRAL, ANGRY, SURPRISED, BORED]
RNG = np.random.default_rng(0)
DIRECTIONS = dict(zip([*CLASSES, "studio"], RNG.normal(0, 4, (5, EMBEDDING_SIZE)), strict=True))
SCORER = SimpleNamespace(
    embedding_identity=lambda: "test",
    ordinary_embeddings=lambda: np.random.default_rng(1).normal(0, 4, (300, EMBEDDING_SIZE)),
)


def corpus(classes_of=lambda _: CLASSES * 5, speakers=12, ordinary=0, noise=5, **columns):
    """The sample, and each sentence's class. The last `ordinary` speakers are not from the studio."""
    rng, rows, truth = np.random.default_rng(2), [], []
    for speaker in range(speakers + ordinary):
        is_actor = speaker < speakers
        voice = rng.normal(0, 4, EMBEDDING_SIZE) + 2 * DIRECTIONS["studio"] * is_actor
        for slot in classes_of(speaker) if is_actor else [None] * 10:
            embedding = voice + DIRECTIONS.get(slot, 0) + rng.normal(0, noise, EMBEDDING_SIZE)
            name = f"take{len(rows)}"
            rows.append((name, name, f"s{speaker}", embedding.astype(np.int8).tobytes()))
            truth.append(slot)
    given = pl.DataFrame(rows, ["recording_id", "sentence_id", "speaker", "embedding"], orient="row")
    table = sentence_table(given.with_columns(**columns))
    means = mean_features(table, "speaker").rename({"mean_features": "speaker.mean_features"})
    table = table.update(means, "speaker").with_columns(person="speaker", heard=pl.lit(None, pl.String))
    return Sample(table, label_features(table), SCORER), np.array(truth, object)


def few(truth, classes=CLASSES, count=5, seed=0):
    rng = np.random.default_rng(seed)
    shown = {row for slot in classes for row in rng.permutation(np.flatnonzero(truth == slot))[:count]}
    return [slot if row in shown else None for row, slot in enumerate(truth)]


def found(sample, labels):
    learnt = LearntLabels.model_validate_json(Learner(sample, labels).learnt().model_dump_json())
    slots = with_learnt_labels(sample.sentences, learnt, LEXICON)["labels"].to_list()
    return np.array([each[0] if each else NEUTRAL for each in slots], object)


def verdicts(sample, labels):
    return {report.slot: report.verdict for report in Learner(sample, labels).reports()}


def test_five_labels_a_class_teach_the_rest_and_leave_other_speech_alone():
    sample, truth = corpus(ordinary=20)
    result, is_acted = found(sample, few(truth)), truth.astype(bool)
    assert (result == truth)[is_acted].mean() > 0.95 and set(result[~is_acted]) == {NEUTRAL}
    learner = Learner(sample, few(truth))
    assert (
        learner.validation.unit == "speaker"
        and min(min(each.precision, each.recall) for each in learner.reports()) >= 0.8
    )


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_labels_teach_nothing(seed):
    sample, truth = corpus()
    assert Learner(sample, few(np.random.default_rng(seed).permutation(truth), seed=seed)).learnt() is None


def test_a_class_that_does_not_hold_up_is_left_out_and_the_others_are_kept():
    sample, truth = corpus()
    labels = few(truth, count=10)
    for row in np.flatnonzero([label is None for label in labels])[::19]:
        labels[row] = "Awe:0"
    labels[labels.index(None)] = "Pride:0"
    said_of = verdicts(sample, labels)
    assert said_of["Awe:0"].startswith("left out") and "needs about 5" in said_of["Pride:0"]
    assert set(found(sample, labels)) == set(CLASSES)


def test_it_says_when_a_class_is_one_speaker():
    sample, truth = corpus()
    labels = few(truth, CLASSES[:3])
    labels[3:20:4] = truth[3:20:4]
    said_of = verdicts(sample, labels)
    assert "one speaker" in said_of[BORED] and said_of[ANGRY] == "passed"
    assert Learner(sample, labels).validation.unit == "recording"


def test_a_mostly_plain_corpus_stays_mostly_plain():
    sample, truth = corpus(lambda _: [NEUTRAL] * 60 + CLASSES[1:], noise=13)
    result = found(sample, few(truth))
    assert (result[truth == NEUTRAL] != NEUTRAL).mean() <= 0.03 and (result == truth)[
        truth != NEUTRAL
    ].mean() > 0.3


def test_a_style_that_a_speaker_keeps_throughout_is_learnt():
    sample, truth = corpus(lambda speaker: [CLASSES[speaker % 4]] * 10, speakers=32, noise=8)
    assert (found(sample, few(truth, count=8)) == truth).mean() > 0.8


def test_the_scorers_emotion_goes_only_where_the_examples_say_that_it_is_plain():
    sample, truth = corpus(Anger=pl.lit(1.0), Fear=pl.lit(1.0))
    withdrawn = [
        with_learnt_labels(sample.sentences, Learner(sample, few(truth, classes)).learnt(), LEXICON)[
            "labels"
        ].list.len()
        == 0
        for classes in (CLASSES, [NEUTRAL, SURPRISED])
    ]
    assert (withdrawn[0].fill_null(False).to_numpy() == (truth == NEUTRAL)).mean() > 0.95 and not withdrawn[
        1
    ].any()


def test_a_learnt_emotion_keeps_the_strength_that_the_scorer_heard():
    lines = [line({"Anger": 6}, genuineness=2.0), line()]
    captions = captioned(recording(*lines, labels=[ANGRY], origin="learnt"))
    assert said(captions) == [["Anger"]] * 2
    furious, angry = captions["caption"]
    assert furious in LEXICON.slots["Anger:4"][1] and angry in LEXICON.slots[ANGRY][1]


def test_the_chosen_sentences_find_rare_classes_and_none_comes_twice():
    sample, truth = corpus(lambda _: [NEUTRAL] * 30 + CLASSES[1:])
    labels, heard = [None] * len(truth), set()
    for _ in range(24):
        row = next_to_label(Learner(sample, labels), CLASSES, heard)
        assert labels[row] is None
        labels[row] = truth[row]
    assert min(map(labels.count, CLASSES)) >= 2
    assert next_to_label(Learner(sample, labels), CLASSES, set(sample.sentences["sentence_id"])) is None
