"""Fits the probe's heads with `mosscap fit`, on the public data folder."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mosscap_assets.fitting.dataset.examples import UNKNOWN_EMOTION
from mosscap_assets.fitting.fit import FitRequest, run_fit
from mosscap_assets.fitting.shipped.corpus import character_of, read_manifest
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.system.files import write_text

NOT_SPEECH = ("dcase2016", "esc10", "music")
TEST_SETS = ("thorsten", "librivox", "dev0?.flac")
TEST_SPEAKERS = ("cv_[01]*", "speechocean_*[05]", "librispeech_*[05]")
PLAYED = {"rant": "anger", "pain": "fear", "grief": "sadness", "mouse": "happiness"}
"""The characters that have one emotion in every take."""
CLEAR_SCORE = 2.0
CREDIT = (
    "Fitted to LAION's scores and voice acting (CC BY 4.0), CREMA-D (ODbL 1.0), EmoDB and Common Voice "
    "(CC0), BanglaSER, speechocean762, LibriSpeech and AMI (CC BY 4.0). Part of the audio may be "
    "CC BY-NC 4.0. Credit: NOTICE.md."
)


def build_heads(data: Path, out: Path, cache: Path) -> None:
    """Also writes the heads' reference baseline beside them."""
    run_fit(shipped_request(data, out, cache), ComputeSettings(), print)


def shipped_request(data: Path, out: Path, cache: Path) -> FitRequest:
    # `acted` has EmoDB whole, and `speech` a part of it again.
    speech = [row for row in read_manifest(data / "speech") if not row["set"].startswith("emodb")]
    relabelled = cache / "targets.jsonl"
    write_text(relabelled, "".join(json.dumps(row) + "\n" for row in [*speech, *_voice_acting(data)]))
    manifests = [data / folder / "manifest.jsonl" for folder in ("emotion", "acted", "voices")]
    targets = [data / "scores" / "clip_scores.jsonl", relabelled, *manifests]
    hold_out = NOT_SPEECH + TEST_SETS + TEST_SPEAKERS
    return FitRequest(targets, hold_out=hold_out, out=out, cache=cache, note=CREDIT)


def _voice_acting(data: Path) -> Iterator[dict[str, Any]]:
    """Takes of one character share a voice and a text, so they share a fold."""
    for row in read_manifest(data / "takes"):
        character, scores = character_of(Path(row["audio"])), row.pop("emotions", {})
        emotion = PLAYED.get(character, UNKNOWN_EMOTION)
        if scores.get("Anger", 0) >= CLEAR_SCORE:
            emotion = "anger"
        elif character == "asmr" and scores:
            emotion = "soothing"  # which would otherwise pass for sadness
        yield row | {"speaker": character, "emotion": emotion, "blend": None}
