import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.inference.torch_checkpoint import read_checkpoint
from mosscap_resources.scorers.laion import repositories, scorer
from mosscap_resources.scorers.laion.scorer import LaionSettings
from tests.resources.scorers.laion.checkpoints import CLASSIFIER_FILES, HEAD_FILES, LOCATOR_FILE, rewrite

FAULTS = [
    (HEAD_FILES["WARM"], lambda content: content.pop("sd"), "has no 'sd'"),
    (HEAD_FILES["blend"], lambda content: content.update(mu=np.zeros(5)), "'mu' has shape [5], but [24]"),
    (
        HEAD_FILES["GEND"],
        lambda content: content["state_dict"].update({"f2.bias": torch.zeros(7)}),
        "[7], but [1]",
    ),
    (
        HEAD_FILES["Triumph"],
        lambda content: content.update({"mlp.14.bias": torch.zeros(1)}),
        "lacks: mlp.14.bias",
    ),
    (HEAD_FILES["Anger"], lambda content: content.update({"proj.weight": torch.zeros(64, 24)}), "[64, 9000]"),
    (
        LOCATOR_FILE,
        lambda content: content.pop("whisper.encoder.conv2.bias"),
        "no 'whisper.encoder.conv2.bias'",
    ),
    (CLASSIFIER_FILES[3], lambda content: content["classes"].reverse(), "other classes"),
]


def prepare(folder, **settings):
    scorer.prepare(LaionSettings(folder=str(folder), **settings))


@pytest.mark.parametrize(("name", "change", "cause"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_wrong_layout_names_the_file_before_any_work(folder, name, change, cause):
    rewrite(folder / name, change)
    with pytest.raises(MosscapError, match=f"{re.escape(name)}.*{re.escape(cause)}"):
        prepare(folder)


@pytest.mark.parametrize("repository", ["voiceclap-commercial", "BUD-E-Whisper"])
def test_a_missing_encoder_weight_is_not_left_random(folder, repository):
    path = folder / repository / "model.safetensors"
    weights = {key: value for key, value in load_file(path).items() if not key.endswith("conv1.bias")}
    path.unlink()
    save_file(weights, path)
    with pytest.raises(MosscapError, match=rf"{repository}/model.safetensors has no '.*conv1.bias'"):
        prepare(folder)


@pytest.mark.parametrize("name", [HEAD_FILES["Fear"], "BUD-E-Whisper/model.safetensors"])
@pytest.mark.parametrize("kept", [0, 2000])
def test_a_cut_download_is_named(generated, tmp_path, name, kept):
    path = tmp_path / Path(name).name
    path.write_bytes((generated / name).read_bytes()[:kept])
    with pytest.raises(MosscapError, match=f"{path.name} is damaged"):
        read_checkpoint(path)


def test_a_missing_file_is_named(folder):
    (folder / HEAD_FILES["Jealousy & Envy"]).unlink()
    with pytest.raises(MosscapError, match=r"lacks model_Jealousy_&_Envy_best\.pth"):
        prepare(folder)


def test_pickled_code_is_not_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"arch": MakesAFolder()}, tmp_path / "head.pt")
    with pytest.raises(MosscapError, match=r"head.pt holds more than weights \(\w+.mkdir\)"):
        read_checkpoint(tmp_path / "head.pt")
    assert not (tmp_path / "ran").exists()


def test_a_head_saved_under_numpy_1_loads(tmp_path):
    torch.save({"mu": np.arange(3, dtype=np.float32), "r": np.float64(0.5)}, tmp_path / "new.pt")
    with zipfile.ZipFile(tmp_path / "new.pt") as new, zipfile.ZipFile(tmp_path / "old.pt", "w") as old:
        for name in new.namelist():
            old.writestr(name, new.read(name).replace(b"numpy._core.", b"numpy.core."))
    content = read_checkpoint(tmp_path / "old.pt")
    assert content["mu"].tolist() == [0, 1, 2] and content["r"] == 0.5


def test_burst_models_are_needed_only_for_bursts(folder):
    shutil.rmtree(folder / "vocalburst-locator")
    prepare(folder, bursts=False)
    with pytest.raises(MosscapError, match="vocalburst-locator does not exist"):
        prepare(folder)


def test_the_size_is_stated_first_and_only_pinned_needed_files_are_fetched(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    fetched = []

    def fetch(model, files, revision):
        fetched.append((capsys.readouterr().err, len(files), revision))
        return tmp_path

    monkeypatch.setattr(repositories.hub, "fetch", fetch)
    repositories.fetch_all("", bursts=False)
    said, counts, revisions = zip(*fetched, strict=True)
    assert "13,232 MB" in said[0]
    assert sum(counts) == 99 + 7 and counts[-1] == 40
    assert all(re.fullmatch("[0-9a-f]{40}", revision) for revision in revisions)


def test_the_identity_follows_the_weights_and_not_the_machine(folder):
    settings = LaionSettings(folder=str(folder))
    before = scorer.identity(settings, ComputeSettings())
    elsewhere = ComputeSettings(device="cuda", threads=3, batch_seconds=60)
    assert scorer.identity(settings.model_copy(update={"baseline_file": "b.json"}), elsewhere) == before
    others = {
        scorer.identity(settings, ComputeSettings(precision="float32")),
        scorer.identity(LaionSettings(folder=str(folder), bursts=False), ComputeSettings()),
        scorer.identity(LaionSettings(), ComputeSettings()),
    }
    rewrite(folder / HEAD_FILES["WARM"], lambda content: content.update(name="warmth"))
    assert len(others | {before, scorer.identity(settings, ComputeSettings())}) == 5
