"""The shipped heads, adapted on features with a planted sign of sadness that they do not know."""

import numpy as np
import pytest

from mosscap_assets.captioning.baselines.baseline import BaselineSettings, read_baseline
from mosscap_assets.fitting.adaptation import EmotionAdapter, _verdict
from mosscap_assets.fitting.dataset.examples import Example
from mosscap_assets.fitting.dataset.feature_table import FeatureTable
from mosscap_resources.errors import MosscapError
from mosscap_resources.records import AudioRef
from mosscap_resources.scorers.probe import scorer
from mosscap_resources.scorers.probe.heads import Heads

SHIPPED = Heads.read(scorer.SHIPPED_HEADS)


def reviewed(count, sign, seed=0, speakers=6):
    design = np.random.default_rng(seed).normal(0, 0.5, (count, len(SHIPPED.centre)))
    sad = np.arange(count) % 2 == 1
    design[:, 100:400] += sign * (sad[:, None] - 0.5)
    examples = [
        Example(
            AudioRef("a"),
            "take",
            f"s{n // 2 % speakers}",
            "review",
            emotion="Sadness" if sad[n] else "neutral",
            sentence=(0, 2),
        )
        for n in range(count)
    ]
    features = (SHIPPED.centre + design * SHIPPED.scale).astype(np.float32)
    return FeatureTable(examples, np.arange(count), np.zeros(count, np.uint8), features)


def fitted(heads, table, out):
    lines = []
    return EmotionAdapter(heads).fit_and_save(table, out, "", lines.append), "\n".join(lines)


def test_a_real_gain_is_written_holds_on_new_sentences_and_moves_nothing_else(tmp_path):
    out, fresh, adapter = (
        tmp_path / "adapted.safetensors",
        reviewed(60, 2, seed=1),
        EmotionAdapter(scorer.SHIPPED_HEADS),
    )
    written, said = fitted(scorer.SHIPPED_HEADS, reviewed(60, 2), out)
    assert written and "On speakers left out" in said
    named = adapter.named(adapted := Heads.read(out), fresh.features, np.ones(60))
    assert np.mean(named == np.arange(60) % 2 * (1 + adapter.emotions.index("Sadness"))) > 0.9
    moved = (adapted.weights != SHIPPED.weights).any(axis=0)
    assert moved.tolist() == [head.is_emotion for head in SHIPPED.description.heads]
    settings = scorer.ProbeSettings(heads=str(out))
    assert read_baseline(scorer.reference_baseline(settings), scorer.scales(settings), BaselineSettings())
    # Fitted again while in use, they are not tested on labels that they have met.
    assert fitted(out, reviewed(60, 2), out) == (written, said)


def test_without_a_gain_nothing_is_written(tmp_path):
    written, said = fitted(
        scorer.SHIPPED_HEADS, reviewed(60, 0, speakers=1), tmp_path / "adapted.safetensors"
    )
    assert not written and "On sentences left out" in said and not list(tmp_path.iterdir())


def test_heads_that_only_learn_to_keep_quiet_are_no_gain():
    labels = np.arange(100) % 4
    assert not _verdict(np.roll(labels, 1), np.zeros_like(labels), labels)[0]
    assert _verdict(np.roll(labels, 1), np.where(labels < 3, labels, 0), labels)[0]


def test_too_few_labels_are_refused():
    with pytest.raises(MosscapError, match="there are 9 and 9"):
        EmotionAdapter(scorer.SHIPPED_HEADS).check_sufficient(reviewed(18, 1).examples)
