"""The reference baseline: LAION's statistics of what the released weights give for speech.

The file beside the weights is none. It describes the labels that the model was first trained on, and against
it ordinary speech is very content and deeply genuine.
"""

import json
from pathlib import Path
from typing import Any

from mosscap_resources.errors import MosscapError
from mosscap_resources.scorers.baseline_download import baseline_cache, download_baseline
from mosscap_resources.scorers.catalog import EMOTIONS, SCORES
from mosscap_resources.scorers.ears.release import CLASSES, fetch, score_of
from mosscap_resources.system.files import read_text, write_text
from mosscap_resources.system.hashing import digest

OF_SPEECH = "baseline_stats_humaneness_medium_speech.json"
COMMIT = "a6a286fe7679e377a2b5cf36bd8cb00b0eed9bd5"
SCALE = "ears"
ERRORS = dict.fromkeys(EMOTIONS, 1 / 3)
"""The least spread. A rare emotion hardly varies, so it would be named at a third of "faintly present"."""


def in_folder(folder: str) -> Path:
    if not (path := Path(folder) / OF_SPEECH).is_file():
        raise MosscapError(
            f"{folder} lacks the baseline {OF_SPEECH}. Put it there, from github.com/LAION-AI/"
            'procedural-voice-captions, or name it as ears.baseline_file, or set baseline.source = "corpus".'
        )
    return path


def downloaded() -> Path:
    fetch("", [CLASSES])  # A run prepares its baseline first, but a model that cannot be had matters more.
    return download_baseline(
        COMMIT, OF_SPEECH, lambda content: bool(_statistics(content)), "ears.baseline_file"
    )


def in_our_format(path: Path) -> Path:
    if not (scores := _statistics(read_text(path))):
        raise MosscapError(f"{path} is not like {OF_SPEECH}, with all 99 scores in it.")
    converted = baseline_cache() / f"{SCALE}-{digest(scores)}.json"
    if not converted.is_file():
        write_text(converted, json.dumps({"format": 1, "scorer": SCALE, "scores": scores}))
    return converted


def _statistics(content: str | bytes) -> dict[str, dict[str, Any]] | None:
    try:
        document = json.loads(content)
        outputs = document["_raw_targets"]
        own = {score_of(name): each for name, each in outputs.items()}
        # The file of speech has no medians.
        return {
            name: {"median": own[name].get("mean"), "spread": max(own[name]["std"], ERRORS.get(name, 0))}
            | {key: own[name][key] for key in ("median", "mean", "std", "n") if key in own[name]}
            for name in SCORES
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
