"""Shows `mosscap fit -p` learning from corrections, with EmoDB's labels standing in for a user's.

    python -m benchmarks.quality.review_learning DATA

The shipped heads never met EmoDB. Shuffled labels are the control, and other corpora's plain speech shows
what the adapted heads do to sentences unlike those that were corrected.
"""

import random
from pathlib import Path

import numpy as np
import tomlkit

from benchmarks.running import command_line, mosscap, query, write_manifest
from mosscap_assets.fitting.adaptation import EmotionAdapter
from mosscap_assets.fitting.shipped.corpus import read_takes
from mosscap_resources.asr.parakeet.backend import load_encoder
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.scorers.probe.features import sentence_features
from mosscap_resources.scorers.probe.heads import Heads
from mosscap_resources.scorers.probe.scorer import SHIPPED_HEADS

CAPTIONS = {"anger": ["angry"], "happiness": ["elated"], "sadness": ["sad"], "neutral": []}
PLAIN_SETS = ("fleurs", "ljspeech")


def fit_to(project: Path, labelled: list[tuple[str, str, str]], title: str) -> Path:
    entries = [{"sentence_id": name, "was": was, "caption": CAPTIONS[label]} for name, was, label in labelled]
    (project / "corrections.toml").write_text(tomlkit.dumps({"correction": entries}), "utf-8")
    (heads := project / "adapted.safetensors").unlink(missing_ok=True)
    print(f"\n{title}\n{mosscap('fit', '-p', project).output}", end="")
    return heads


def main(speech: Path, project: Path) -> None:
    acted = read_takes(speech, "emodb")
    manifest = write_manifest(acted, project.with_suffix(".jsonl"), ("speaker", "text", "language"))
    mosscap("run", manifest, "-p", project)
    labels = {take.path.name: take.emotion for take in acted}
    rows = query(project, "SELECT sentence_id, heard, source FROM sentences WHERE clip_id NOTNULL ORDER BY 1")
    labelled = [(row["sentence_id"], row["heard"], labels[Path(row["source"]).name]) for row in rows]

    drawn = random.Random(0).sample(labelled, len(labelled))
    mislabelled = [(*own[:2], other[2]) for own, other in zip(labelled, drawn, strict=True)]
    fit_to(project, mislabelled, "Shuffled labels")
    fit_to(project, drawn[:60], "60 corrections")
    adapted = fit_to(project, labelled, "Every sentence corrected")

    waves = [load_audio(take.path) for take in read_takes(speech, *PLAIN_SETS)]
    features = sentence_features(waves, load_encoder(ComputeSettings()))
    adapter = EmotionAdapter(SHIPPED_HEADS)
    for heads in filter(Path.exists, (SHIPPED_HEADS, adapted)):
        named = np.count_nonzero(adapter.named(Heads.read(heads), features, np.ones(len(waves))))
        print(f"{heads.name} names an emotion in {named} of {len(waves)} plain clips of other corpora")


if __name__ == "__main__":
    with command_line(__doc__) as arguments:
        main(arguments.data / "speech", arguments.scratch / "emodb")
