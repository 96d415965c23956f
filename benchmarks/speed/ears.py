"""Times a whole `mosscap run` with the ears scorer against one with the probe, on the same real speech.

    python benchmarks/ears_speed.py DATA [--minutes 5] [--size base] [--folder FOLDER]

Without FOLDER, the weights are Whisper's real encoder of that size under random heads. Exits with 1 if the
base size misses a bar.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.running import MOSSCAP, Measurement, measured
from benchmarks.speed.corpora import mixed, write_manifest

ROOT = Path(__file__).resolve().parents[1]
LONGEST_RATIO, LIMIT_GB = 1.25, 2.5
CLIPS = 24

# In a process of its own, since a child's peak memory starts at its parent's.
PREPARE = f"""
import sys
from pathlib import Path
sys.path.insert(0, {str(ROOT)!r})
import numpy as np
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.scorers.ears import scorer
from tests.resources.ears.checkpoints import write_release

data, folder, size = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
waves = [load_audio(path)[:64_000] for path in sorted(data.glob("scores/audio/*.mp3"))[::3][:{CLIPS}]]
if not folder.exists():
    write_release(folder, size, real_encoder=True, waves=waves)
settings = scorer.EarsSettings(folder=str(folder), size=size)
exact, fast = (
    scorer.load(settings, scorer.ComputeSettings(device="cpu", precision=precision)).score(waves).values
    for precision in ("float32", "fast")
)
print(np.sqrt(np.mean((fast - exact) ** 2) / exact.var(axis=0).mean()))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--size", default="base", choices=["base", "medium"])
    parser.add_argument("--folder", type=Path, help="As ears.folder.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder, manifest = (options.folder or scratch / "ears").absolute(), scratch / "speech.jsonl"
        error = measured([sys.executable, "-c", PREPARE, options.data, folder, options.size]).output

        def run(scorer: str, project: str, *inputs: object) -> Measurement:
            settings = [f"scoring.scorer={scorer}", f"ears.folder={folder}", f"ears.size={options.size}"]
            settings.append("compute.device=cpu")
            return measured(
                [*MOSSCAP, "run", *inputs, "-p", scratch / project, *(f"--set={s}" for s in settings)]
            )

        # Downloads and the one-off conversion of the weights are not part of a run.
        run("probe", "warm", ROOT / "samples" / "synthetic_workshop.ogg", "--language=en")
        takes = mixed(options.data, manifest.parent, 60 * options.minutes)
        audio_s = sum(take.seconds for take in takes)
        write_manifest(takes, manifest)
        runs = {scorer: run(scorer, scorer, manifest) for scorer in ("probe", "ears")}
    print(f"{audio_s / 60:.1f} minutes of speech")
    for scorer, each in runs.items():
        print(f"{scorer:<6}{each.seconds:7.1f} s {each.cpu_seconds:7.1f} CPU s {each.peak_gb:6.2f} GB")
    probe, ears = runs.values()
    ratio = ears.cpu_seconds / probe.cpu_seconds
    print(f"ears against probe: {ears.seconds / probe.seconds:.2f}x the time, {ratio:.2f}x the CPU time")
    print(f"Bars for base: {LONGEST_RATIO}x, judged by CPU time, and {LIMIT_GB} GB")
    print(f"int8 against float32 on {CLIPS} clips: {float(error):.1%} of the scores' spread between clips")
    sys.exit(options.size == "base" and (ratio > LONGEST_RATIO or ears.peak_gb >= LIMIT_GB))


if __name__ == "__main__":
    main()
