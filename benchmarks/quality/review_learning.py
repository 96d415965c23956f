"""Shows `mosscap fit -p` learning from corrections, with EmoDB's labels standing in for a user's.

Usage: python benchmarks/review_learning.py DATA [SCRATCH]

The shipped heads never met EmoDB. Shuffled labels are the control, and other corpora's plain speech shows
what the adapted heads do to sentences unlike those that were corrected.
"""

import json
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import tomlkit

from benchmarks.running import MOSSCAP, measured
from mosscap_assets.fitting.adaptation import EmotionAdapter
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.asr.parakeet.encoder import load_encoder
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
    print(f"\n{title}\n{measured([*MOSSCAP, 'fit', '-p', project]).output}", end="")
    return heads


def main(speech: Path, project: Path) -> None:
    rows = [json.loads(line) for line in (speech / "manifest.jsonl").read_text("utf-8").splitlines()]
    acted = [row for row in rows if row["set"] == "emodb"]
    given = (
        {"audio": str(speech / row["audio"]), "speaker": row["speaker"], "text": row["text"]} for row in acted
    )
    (manifest := project.with_suffix(".jsonl")).write_text(
        "\n".join(json.dumps(row | {"language": "de"}) for row in given)
    )
    measured([*MOSSCAP, "run", manifest, "-p", project])
    labels = {Path(row["audio"]).name: row["emotion"] for row in acted}
    with GRAPH.connect(project) as connection:
        query = "SELECT sentence_id, heard, source FROM sentences WHERE clip_id NOTNULL ORDER BY 1"
        labelled = [
            (name, was, labels[Path(source).name]) for name, was, source in connection.sql(query).fetchall()
        ]

    shuffled = random.Random(0).sample(labelled, len(labelled))
    fit_to(
        project,
        [(*own[:2], other[2]) for own, other in zip(labelled, shuffled, strict=True)],
        "Shuffled labels",
    )
    fit_to(project, shuffled[:60], "60 corrections")
    adapted = fit_to(project, labelled, "Every sentence corrected")

    waves = [load_audio(speech / row["audio"]) for row in rows if row["set"] in PLAIN_SETS]
    features, adapter = (
        sentence_features(waves, load_encoder(ComputeSettings())),
        EmotionAdapter(SHIPPED_HEADS),
    )
    for heads in filter(Path.exists, (SHIPPED_HEADS, adapted)):
        named = np.count_nonzero(adapter.named(Heads.read(heads), features, np.ones(len(waves))))
        print(f"{heads.name} names an emotion in {named} of {len(waves)} plain clips of other corpora")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(
            Path(sys.argv[1]).resolve() / "speech", Path(sys.argv[2] if sys.argv[2:] else temporary) / "emodb"
        )
