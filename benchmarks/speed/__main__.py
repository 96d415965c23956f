"""Times `mosscap run` beside transcription alone, on the same real speech, with their word errors.

    python -m benchmarks.speed DATA [SHAPE...]

Stock transformers and the peers are slow, so they only get the mixed corpus.
"""

import json
import sys
from pathlib import Path

from benchmarks.figures import word_errors
from benchmarks.running import REPOSITORY, command_line, measured, mosscap, query, write_manifest
from benchmarks.speed import transcribers
from benchmarks.speed.corpora import SHAPES
from mosscap_assets.fitting.shipped.corpus import Take

HEARD = """
SELECT source, string_agg(a.text, ' ' ORDER BY a.start_s) AS text
FROM stored_alignments a JOIN raw_audio USING (recording_id) GROUP BY source
"""


def show(name: str, takes: list[Take], seconds: float, texts: dict[str, str], peak_gb: float) -> None:
    """A recording that was set aside counts as all errors."""
    wrong, count = word_errors((t.text, texts.get(str(t.path)) or "", t.language) for t in takes if t.text)
    errors = f"{wrong / count:6.1%} errors" if count else ""
    speed = sum(take.seconds for take in takes) / seconds
    print(f"{name:<38}{seconds:7.1f} s {speed:5.1f}x real time {peak_gb:5.2f} GB {errors}", flush=True)


def alone(name: str, takes: list[Take], manifest: Path) -> float | None:
    run = measured([sys.executable, "-m", transcribers.__name__, name, manifest])
    result = json.loads(run.output.splitlines()[-1])
    if "failure" in result:
        print(f"{name} did not run. {result['failure']}")
        return None
    show(f"{name}, transcription alone", takes, result["seconds"], result["texts"], run.peak_gb)
    return result["seconds"]


def whole_run(name: str, takes: list[Take], manifest: Path, project: Path) -> float:
    run, rows = mosscap("run", manifest, "-p", project), query(project, HEARD)
    show(name, takes, run.seconds, {row["source"]: row["text"] for row in rows}, run.peak_gb)
    return run.seconds


def stage_seconds(folder: Path) -> dict[str, float]:
    from mosscap_assets.orchestration.instance import open_instance
    from mosscap_assets.project import Project

    seconds: dict[str, float] = {}
    with open_instance(Project.open(folder)) as instance:
        for run in reversed(instance.get_runs()):
            for step in instance.get_run_step_stats(run.run_id):
                seconds[step.step_key] = seconds.get(step.step_key, 0) + step.end_time - step.start_time
    return seconds


def compare(shape: str, data: Path, folder: Path) -> None:
    takes = SHAPES[shape](data, folder)
    given = write_manifest(takes, folder / "given.jsonl")
    unnamed = write_manifest(takes, folder / "unnamed.jsonl", columns=())
    print(f"\n{shape}: {sum(take.seconds for take in takes) / 60:.1f} minutes in {len(takes)} files")
    others = {name: alone(name, takes, given) for name in ("stock", *transcribers.PEERS) if shape == "mixed"}
    own_s = alone("ours", takes, given)
    run_s = whole_run("mosscap run, language given", takes, given, folder / "given")
    detected_s = whole_run("mosscap run, language detected", takes, unnamed, folder / "unnamed")
    print(
        f"Against ours alone: {run_s / own_s:.2f} and {detected_s / own_s:.2f} times as long (bar 1.8; "
        "2.3 on lines with detection)"
    )
    if others:
        print(f"Against stock: {others['stock'] / run_s:.2f} times as fast (goal 3)")
    again = mosscap("run", "-p", folder / "given")
    print(f"A run with nothing to do: {again.seconds / run_s:.1%} of the first (bar 10%)")
    stages = stage_seconds(folder / "given")
    stages["start-up and Dagster"] = run_s - sum(stages.values())
    print(", ".join(f"{stage} {seconds / run_s:.0%}" for stage, seconds in stages.items()))


if __name__ == "__main__":
    with command_line(__doc__, parts={"nargs": "*", "help": ", ".join(SHAPES)}) as arguments:
        # Downloads and the one-off conversion of the weights are not part of a run.
        mosscap("run", REPOSITORY / "samples", "-p", arguments.scratch / "warm")
        for shape in arguments.parts or SHAPES:
            (folder := arguments.scratch / shape).mkdir()
            compare(shape, arguments.data, folder)
