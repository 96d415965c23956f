"""Times stock transcription, the design's recipe and `mosscap run` on the same real speech.

Usage: python benchmarks/speed.py DATA
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from measure import MOSSCAP, measured

SETS = ("librivox", "ljspeech", "mfa", "ami", "fleurs", "thorsten", "emodb")
LANGUAGES = ("en", "de", "fr")
SECONDS = 610
WHISPER_SAMPLES = 4


def write_manifest(data: Path, manifest: Path, seconds: float = SECONDS) -> float:
    """Long recordings, then short clips up to `seconds`. Only the language is given."""
    from mosscap_resources.audio.decode import load_audio

    rows = [json.loads(line) for line in (data / "speech" / "manifest.jsonl").read_text("utf-8").splitlines()]
    total, lines = 0.0, []
    for row in (row for name in SETS for row in rows if row["set"] == name and row["language"] in LANGUAGES):
        if total < seconds:
            path = (data / "speech" / row["audio"]).resolve()
            total += len(load_audio(path)) / 16_000
            lines.append(json.dumps({"audio": str(path), "language": row["language"]}))
    manifest.write_text("\n".join(lines))
    return total


def stock(manifest: Path) -> None:
    """Prints the seconds of transcription and of one Whisper-small encode. Loading is not counted."""
    import torch
    from transformers import AutoProcessor, ParakeetForTDT, WhisperModel

    from mosscap_resources.asr.parakeet.model import DEFAULT_MODEL, REVISIONS, fetch
    from mosscap_resources.audio.decode import load_audio

    # By name, because mosscap does not fetch the processor's files.
    processor = AutoProcessor.from_pretrained(DEFAULT_MODEL, revision=REVISIONS[DEFAULT_MODEL])
    model = ParakeetForTDT.from_pretrained(fetch()).eval()
    with torch.inference_mode():
        start = time.perf_counter()
        for line in manifest.read_text().splitlines():
            inputs = processor(
                load_audio(Path(json.loads(line)["audio"])), sampling_rate=16_000, return_tensors="pt"
            )
            output = model.generate(**inputs, return_dict_in_generate=True)
            processor.decode(output.sequences, durations=output.durations)
        transcription = time.perf_counter() - start
        del model
        encoder = WhisperModel.from_pretrained("openai/whisper-small").encoder.eval()
        encoder(torch.zeros(1, 80, 3000))
        start = time.perf_counter()
        for _ in range(WHISPER_SAMPLES):
            encoder(torch.zeros(1, 80, 3000))
    print(json.dumps([transcription, (time.perf_counter() - start) / WHISPER_SAMPLES]))


def stage_seconds(folder: Path) -> dict[str, float]:
    from mosscap_assets.engine.wiring.instance import open_instance
    from mosscap_assets.project import Project

    seconds: dict[str, float] = {}
    with open_instance(Project.open(folder)) as instance:
        for run in reversed(instance.get_runs()):
            for step in instance.get_run_step_stats(run.run_id):
                seconds[step.step_key] = seconds.get(step.step_key, 0) + step.end_time - step.start_time
    return seconds


def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        manifest, project = Path(scratch, "speech.jsonl"), Path(scratch, "project")
        audio_s = write_manifest(data, manifest)
        # Downloads and the one-off conversion of the weights are not part of a run.
        measured(
            [
                *MOSSCAP,
                "run",
                Path(__file__).parents[1] / "samples",
                "-p",
                Path(scratch, "warm"),
                "--language=en",
            ]
        )
        plain = measured([sys.executable, __file__, "--stock", manifest])
        ours = measured([*MOSSCAP, "run", manifest, "-p", project])
        again = measured([*MOSSCAP, "run", "-p", project])
        count = measured([*MOSSCAP, "sql", "-p", project, "SELECT count(*) AS n FROM alignments", "--json"])
        stages, files = stage_seconds(project), len(manifest.read_text().splitlines())
    stock_s, encode_s = json.loads(plain.output.splitlines()[-1])
    sentences = json.loads(count.output)[0]["n"]
    recipe_s = stock_s + 2 * encode_s * sentences
    print(f"{audio_s / 60:.1f} minutes in {files} files, {sentences} sentences\n")
    for name, seconds, peak in (
        ("1. stock Parakeet, float32, without loading", stock_s, f"{plain.peak_gb:.1f} GB"),
        ("2. the same plus two Whisper encodes a sentence", recipe_s, ""),
        ("3. mosscap run, process start to export", ours.seconds, f"{ours.peak_gb:.1f} GB"),
    ):
        print(f"{name:<50}{seconds:7.1f} s {audio_s / seconds:5.1f}x real time  {peak}")
    print(f"\n3 against 1: {stock_s / ours.seconds:.2f}x as fast (bar 1.3x, goal 2.2x)")
    print(f"3 against 2: {recipe_s / ours.seconds:.1f}x as fast (bar 10x)")
    print(f"A run with nothing to do: {again.seconds / ours.seconds:.1%} of the first (bar 10%)\n")
    for stage, seconds in {**stages, "start-up and Dagster": ours.seconds - sum(stages.values())}.items():
        print(f"{stage:<22}{seconds:6.1f} s {seconds / ours.seconds:5.0%}")


if __name__ == "__main__":
    (stock if sys.argv[1] == "--stock" else main)(Path(sys.argv[-1]))
