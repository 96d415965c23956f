"""Check a GPU's results against the CPU's, and print its throughput. Needs neither network nor Dagster.

    python -m benchmarks.hardware.gpu [AUDIO...] [--device cuda] [--ears FOLDER] [--laion FOLDER]

Each model runs in float32 on the CPU, then in both precisions on the device. Parakeet's real weights are
used if they are cached, else seeded random ones; without AUDIO, so is seeded, voice-like sound.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, NamedTuple

os.environ["HF_HUB_OFFLINE"] = "1"
import numpy as np
import torch
from transformers import ParakeetForTDT, ParakeetTDTConfig

from mosscap_resources.asr.parakeet import model as parakeet
from mosscap_resources.asr.parakeet.torch_engine import TorchParakeet
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.devices import ComputeSettings, resolve_device
from mosscap_resources.records import MODEL_SAMPLE_RATE, Wave
from mosscap_resources.scorers.ears import scorer as ears
from mosscap_resources.scorers.laion.model import LaionScorer
from mosscap_resources.scorers.laion.repositories import fetch_all
from mosscap_resources.scorers.probe.features import sentence_features
from mosscap_resources.scorers.probe.heads import Heads
from mosscap_resources.scorers.probe.scorer import SHIPPED_HEADS, ProbeScorer
from tests.resources.scorers.ears.checkpoints import REAL_SIZES, write_release
from tests.resources.scorers.laion.checkpoints import hum, write_checkpoints

CPU = ComputeSettings(device="cpu", precision="float32")
LONGEST_SAMPLES = 30 * MODEL_SAMPLE_RATE
GENERATED_LAYERS = 8


class Check(NamedTuple):
    name: str
    run: Callable[[Any, Sequence[Wave]], Any]
    """From a loaded model and waves to its results."""
    difference: Callable[[Any, Any], float]
    limits: dict[str, float]
    """The largest difference allowed, by precision; a precision without one is only timed."""


def state_difference(expected: list[np.ndarray], found: list[np.ndarray]) -> float:
    """The worst wave's error, relative to the size of its states."""
    pairs = zip(expected, found, strict=True)
    return float(np.max([np.linalg.norm(a - b) / np.linalg.norm(a) for a, b in pairs]))


def token_difference(expected: list[list[parakeet.TdtToken]], found: list[list[parakeet.TdtToken]]) -> float:
    """The share of tokens that differ."""
    ids = ([token.id for tokens in each for token in tokens] for each in (expected, found))
    return 1 - SequenceMatcher(None, *ids, autojunk=False).ratio()


def scores_of(model: Any, waves: Sequence[Wave]) -> np.ndarray:
    return model.score(waves).values


def score_difference(expected: np.ndarray, found: np.ndarray) -> float:
    """The largest difference, in score points. NaN, which fails, if a score is lost."""
    return float(np.abs(expected - found)[~np.isnan(expected)].max())


def run_checks(
    load: Callable[[ComputeSettings], Any],
    checks: list[Check],
    waves: list[Wave],
    options: argparse.Namespace,
) -> Iterator[bool]:
    device, copies = options.device, options.copies
    model = load(CPU)
    expected = [check.run(model, waves) for check in checks]
    seconds = copies * sum(map(len, waves)) / MODEL_SAMPLE_RATE
    on_gpu = device != "cpu"
    for precision in ("float32", "fast"):
        del model
        if on_gpu:
            torch.cuda.empty_cache()
        model = load(ComputeSettings(device=device, precision=precision))
        for check, wanted in zip(checks, expected, strict=True):
            if on_gpu:
                check.run(model, waves)  # the first call picks kernels
                torch.cuda.reset_peak_memory_stats(device)
            # Results come back on the CPU, so the device has finished when the call returns.
            started = time.perf_counter()
            found = check.run(model, waves * copies)
            speed = seconds / (time.perf_counter() - started)
            difference, limit = check.difference(wanted, found[: len(waves)]), check.limits.get(precision)
            verdict = "ok" if limit and difference <= limit else "FAILED"
            outcome = f"{verdict} (limit {limit})" if limit else "not judged"
            memory = f"{torch.cuda.max_memory_allocated(device) / 1e9:5.1f} GB" if on_gpu else ""
            print(
                f"{check.name:<17}{precision:<9}{speed:8.1f}x real time {memory} "
                f"difference {difference:.5f}  {outcome}"
            )
            if limit is not None:
                yield difference <= limit


def generate_parakeet(folder: Path) -> Path:
    torch.manual_seed(0)
    model = ParakeetForTDT(ParakeetTDTConfig(encoder_config={"num_hidden_layers": GENERATED_LAYERS}))
    blank, size = model.config.blank_token_id, model.config.vocab_size
    durations = list(range(size, size + len(model.config.durations)))
    model.generation_config.update(decoder_start_token_id=blank, suppress_tokens=durations)
    with torch.no_grad():
        model.joint.head.bias[size] = -10  # every token moves on, as in speech
    model.save_pretrained(folder)
    return folder


def check_parakeet(waves: list[Wave], options: argparse.Namespace, scratch: Path) -> Iterator[bool]:
    try:
        folder = None if options.generated else parakeet.fetch()
    except MosscapError:
        folder = None
    real, heads = folder is not None, Heads.read(SHIPPED_HEADS)
    print(f"Parakeet weights: {'real' if real else 'generated'}")
    weights = folder or generate_parakeet(scratch / "parakeet")
    if not (real and options.audio):
        # Features far from real speech's would all be clipped, and the scores could not differ.
        heads = replace(heads, centre=sentence_features(waves, TorchParakeet(weights, CPU)).mean(0))
    # Random weights choose among near-equal tokens, and the real ones hear none in generated sound.
    tokens = {"float32": 0.01, "fast": 0.03} if real and options.audio else {}
    checks = [
        Check(
            "parakeet states",
            lambda model, waves: model.layer_states(waves, [GENERATED_LAYERS - 1]),
            state_difference,
            {"float32": 0.005, "fast": 0.05},
        ),
        Check("parakeet tokens", lambda model, waves: model.tokens(waves), token_difference, tokens),
        Check(
            "probe",
            lambda model, waves: ProbeScorer(heads, model).score(waves).values,
            score_difference,
            {"float32": 0.02, "fast": 0.2},
        ),
    ]
    return run_checks(lambda compute: TorchParakeet(weights, compute), checks, waves, options)


def check_ears(waves: list[Wave], options: argparse.Namespace, scratch: Path) -> Iterator[bool]:
    folder = options.ears
    if folder == "generated":
        folder = write_release(scratch / "ears", options.ears_size, sizes=REAL_SIZES[options.ears_size])
    settings = ears.EarsSettings(folder=str(folder), size=options.ears_size)
    check = Check("ears", scores_of, score_difference, {"float32": 0.02, "fast": 0.3})
    return run_checks(lambda compute: ears.load(settings, compute), [check], waves, options)


def check_laion(waves: list[Wave], options: argparse.Namespace, scratch: Path) -> Iterator[bool]:
    folder = options.laion
    if folder == "generated":
        folder = str(scratch / "laion")
        write_checkpoints(folder, real_size=True)
    folders = fetch_all(folder, bursts=True)
    check = Check("laion", scores_of, score_difference, {"float32": 0.02, "fast": 0.1})
    return run_checks(lambda compute: LaionScorer(folders, compute), [check], waves, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("audio", nargs="*", type=Path, help="Speech; the first 30 s of each file are used.")
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N, or cpu to try this script itself.")
    parser.add_argument("--ears", metavar="FOLDER", help="As ears.folder, or `generated` for random weights.")
    parser.add_argument("--ears-size", default="base", choices=["base", "medium"])
    parser.add_argument(
        "--laion", metavar="FOLDER", help="As laion.folder, or `generated` for 13 GB of random weights."
    )
    parser.add_argument(
        "--generated", action="store_true", help="Random Parakeet weights even if the real ones are cached."
    )
    parser.add_argument(
        "--copies", type=int, help="Times the audio is repeated for timing: 32 on a GPU, else 1."
    )
    options = parser.parse_args()
    options.device = resolve_device(ComputeSettings(device=options.device))
    options.copies = options.copies or (1 if options.device == "cpu" else 32)
    if options.audio:
        from mosscap_resources.audio.decode import load_audio

        waves = [load_audio(path)[:LONGEST_SAMPLES] for path in options.audio]
    else:
        waves = [hum(seconds, seed) for seed, seconds in enumerate((1, 2.5, 4, 7))]
    name = "the CPU" if options.device == "cpu" else torch.cuda.get_device_name(options.device)
    print(f"torch {torch.__version__} on {name}, {len(waves)} clips x {options.copies}")
    with tempfile.TemporaryDirectory() as scratch:
        passed = list(check_parakeet(waves, options, Path(scratch)))
        if options.ears:
            passed += check_ears(waves, options, Path(scratch))
        if options.laion:
            passed += check_laion(waves, options, Path(scratch))
    print(f"{sum(passed)} of {len(passed)} checks passed")
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    try:
        main()
    except MosscapError as error:
        sys.exit(str(error))
