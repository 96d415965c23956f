"""Times what a change costs against a first run, and every command on a small and a large project.

python -m benchmarks.speed.changes DATA [PART...]
"""

from dataclasses import replace
from itertools import cycle
from pathlib import Path

from benchmarks.running import mosscap, query, run_parts, write_manifest
from benchmarks.speed import corpora
from benchmarks.speed.scale import built
from mosscap_resources.asr.parakeet.backend import LANGUAGES


def redo(data: Path, scratch: Path) -> None:
    [take], project = corpora.narration(data, scratch, 600), scratch / "redo"
    first = mosscap("run", take.path, "--language=en", "-p", project)
    later = {
        setting: mosscap("run", "-p", project, "--set", setting)
        for setting in ("speakers.count=1", "alignment.split_silence_s=1")
    }
    take.path.with_suffix(".txt").write_text(take.text, "utf-8")
    later["A transcript"] = mosscap("run", "-p", project)
    print(f"A first run on {take.seconds / 60:.0f} minutes: {first.cpu_seconds:.1f} CPU s")
    for change, run in later.items():
        print(f"{change}: {run.cpu_seconds / first.cpu_seconds:.0%} of that (bar 45%)")


def languages(data: Path, scratch: Path) -> None:
    """The same English files under two or twenty labels, so that the models' work is the same."""
    takes, runs = corpora.lines(data, scratch, 80)[:20], []
    for count in (2, 20):
        labelled = [
            replace(take, language=code) for take, code in zip(takes, cycle(sorted(LANGUAGES)[:count]))
        ]
        manifest, project = write_manifest(labelled, scratch / f"{count}.jsonl"), scratch / f"in{count}"
        first = mosscap("run", manifest, "-p", project, "--set=alignment.check_language=false")
        runs.append((first, mosscap("run", "-p", project, "--set=captions.top_k=1")))
    for name, few, many in zip(("A first run", "A rewording"), *runs, strict=True):
        print(
            f"{name}, 20 languages against 2: {many.cpu_seconds / few.cpu_seconds:.1f}x the CPU time "
            f"({many.cpu_seconds:.1f} s, {few.cpu_seconds:.1f} s; bar 2x)"
        )


def commands(data: Path, scratch: Path) -> None:
    def timings(project: Path) -> dict[str, float]:
        [sentence] = query(project, "SELECT sentence_id FROM captions LIMIT 1")
        lines = {
            "run, with nothing to do": ["run"],
            "plan": ["plan", "--set=captions.top_k=1"],
            "sql hours": ["sql", "hours"],
            "sql most_expressive": ["sql", "most_expressive"],
            "explain": ["explain", sentence["sentence_id"]],
            "evaluate prompts": ["evaluate", "prompts"],
            "save-baseline": ["save-baseline", project / "saved.json"],
            "clean": ["clean", "--yes"],
        }
        (project / "saved.json").unlink(missing_ok=True)
        return {name: mosscap(*line, "-p", project).seconds for name, line in lines.items()}

    small, large = (timings(built(data, scratch, files, 100)) for files in (10, 10_000))
    for name in small:
        print(f"{name:<24} 1,000 sentences: {small[name]:4.1f} s. 1,000,000: {large[name]:5.1f} s")


if __name__ == "__main__":
    run_parts(__doc__, redo, languages, commands)
