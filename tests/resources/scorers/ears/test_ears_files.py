import json
import re

import pytest
import torch

from mosscap_assets.captioning.baselines.baseline import BaselineSettings, read_baseline
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference import hub
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.catalog import SCORES
from mosscap_resources.scorers.ears import baseline, scorer
from mosscap_resources.scorers.ears.scorer import EarsSettings
from tests.resources.scorers.ears.checkpoints import OTHER_OUTPUTS, OUTPUTS, rewrite

WEIGHTS = "base/model.safetensors"
FAULTS = [
    (
        WEIGHTS,
        lambda weights: weights.pop("score_mix.voicenet.layer_bias"),
        "has no 'score_mix.voicenet.layer",
    ),
    (WEIGHTS, lambda weights: weights.update({"encoder.conv1.bias": torch.zeros(5)}), "[5], but [32]"),
    (WEIGHTS, lambda weights: weights.update({k: v.bfloat16() for k, v in weights.items()}), "BF16"),
    ("base/config.json", lambda config: config.pop("d_model"), "d_model: Field required"),
    ("classes.json", lambda classes: classes.pop("names"), "names: Field required"),
    ("training_normalization.json", lambda each: each["score_std"].pop(), "score_std: List should have"),
    (
        "training_normalization.json",
        lambda each: each["score_names"].__setitem__(2, "x"),
        "no output for Anger",
    ),
]
OF_SPEECH = json.dumps(
    {
        "_raw_targets": {
            name: {"n": 80, "mean": 4.5, "std": 0.5} for name in (*OUTPUTS.values(), *OTHER_OUTPUTS)
        }
    }
)


def reference(statistic="median", **settings):
    own = EarsSettings(**{name: str(value) for name, value in settings.items()})
    path = scorer.reference_baseline(own)
    return read_baseline(path, scorer.scales(own), BaselineSettings(statistic=statistic)).scores


@pytest.fixture
def asked(release, monkeypatch):
    """What was asked of a Hub that holds the generated release."""
    asked = []
    monkeypatch.setattr(hub, "fetch", lambda *request: asked.append(request) or release)
    return asked


@pytest.mark.parametrize(("name", "change", "cause"), FAULTS, ids=[fault[2] for fault in FAULTS])
def test_a_wrong_layout_names_the_file_before_any_work(folder, name, change, cause):
    rewrite(folder / name, change)
    with pytest.raises(MosscapError, match=f"{re.escape(name)}.*{re.escape(cause)}"):
        scorer.prepare(EarsSettings(folder=str(folder)))


def test_a_cut_or_missing_file_is_named(folder):
    content = (folder / WEIGHTS).read_bytes()
    (folder / WEIGHTS).unlink()
    (folder / WEIGHTS).write_bytes(content[:-9])
    with pytest.raises(MosscapError, match=r"model\.safetensors is damaged"):
        scorer.prepare(EarsSettings(folder=str(folder)))
    with pytest.raises(MosscapError, match=r"lacks medium/config\.json"):
        scorer.prepare(EarsSettings(folder=str(folder), size="medium"))


def test_only_one_sizes_data_files_are_fetched_at_the_pinned_revision(asked):
    scorer.prepare(EarsSettings())
    [(model, files, revision)] = asked
    assert (model, revision) == (
        "laion/humaneness-ears-base-medium",
        "818506970d93c809a3295a0a02c40dee8ff2bfc3",
    )
    assert all(re.fullmatch(r"(base/)?\w+\.(json|safetensors)", name) for name in files)


def test_the_key_follows_the_weights_and_not_the_machine_or_the_baseline(folder):
    def keys(**compute):
        settings = EarsSettings(folder=str(folder))
        return scorer.identity(settings, ComputeSettings(**compute)), scorer.baseline_identity(settings)

    first = keys()
    assert keys(device="cuda", threads=3) == first != keys(precision="float32")
    rewrite(
        folder / baseline.OF_SPEECH, lambda each: next(iter(each["_raw_targets"].values())).update(mean=1)
    )
    second = keys()
    rewrite(folder / WEIGHTS, lambda weights: weights["score_head.3.bias"].zero_())
    assert first[0] == second[0] != keys()[0] and first[1] != second[1] == keys()[1]


def test_a_folder_must_bring_the_baseline_of_speech(folder, laion_site):
    scores = reference(folder=folder)
    assert set(scores) == set(SCORES)
    assert (scores["WARM"].median, scores["WARM"].spread) == (3, pytest.approx(0.396))
    assert (scores["Anger"].median, scores["Anger"].spread) == (0.3, 1 / 3)

    (folder / baseline.OF_SPEECH).unlink()
    (folder / "display_normalization.json").write_text('{"targets": []}')
    with pytest.raises(MosscapError, match="lacks the baseline"):
        reference(folder=folder)
    with pytest.raises(MosscapError, match=r"normalization\.json is not like"):
        reference(baseline_file=folder / "display_normalization.json")


def test_the_hubs_weights_get_the_baseline_of_speech_and_no_other(asked, laion_site):
    path = laion_site / baseline.COMMIT / baseline.OF_SPEECH
    with pytest.raises(MosscapError, match=r"404.*ears\.baseline_file"):
        reference()
    path.parent.mkdir()
    path.write_text("<html>Sign in to this network</html>")
    with pytest.raises(MosscapError, match="did not return LAION's baseline"):
        reference()
    path.write_text(OF_SPEECH)
    assert reference()["Anger"].median == 4.5
