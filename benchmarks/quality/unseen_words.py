"""Word errors in the export of a default run, on English speech that nothing was tuned or fitted on.

Usage: python benchmarks/unseen_words.py DATA [PROJECT]

Never choose a rule or a threshold by this sample: the README quotes it as unseen.
"""

import json
import random
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from benchmarks.running import MOSSCAP, measured

SEED = 0
GROUP_S = 90
SENTENCES = """
SELECT source, text, coalesce(clip_id IN (SELECT clip_id FROM training_prompts), false) AS exported
FROM sentences ORDER BY source, start_s
"""


def group_of(clip: dict) -> str:
    if clip["set"] != "speechocean":
        return clip["set"]
    return "speechocean, adults" if clip["age"] >= 18 else "speechocean, under 18"


def sample(manifest: Path) -> dict[str, list[dict]]:
    """English clips with a text, drawn until each group has GROUP_S seconds or runs out."""
    clips = [json.loads(line) for line in manifest.read_text(encoding="utf-8").splitlines()]
    clips = sorted((c for c in clips if c["language"] == "en" and c.get("text")), key=lambda c: c["audio"])
    random.Random(SEED).shuffle(clips)
    groups = defaultdict(list)
    for clip in clips:
        drawn = groups[group_of(clip)]
        if sum(each["seconds"] for each in drawn) < GROUP_S:
            drawn.append(clip)
    return dict(sorted(groups.items()))


def sentences_by_file(voices: Path, clips: list[dict], project: Path) -> dict[str, list[dict]]:
    # Copies, so that the run finds no manifest or transcript beside the audio.
    audio = project / "audio"
    audio.mkdir(parents=True, exist_ok=True)
    for clip in clips:
        shutil.copyfile(voices / clip["audio"], audio / Path(clip["audio"]).name)
    measured([*MOSSCAP, "run", audio, "-p", project, "--language", "en"])
    found = defaultdict(list)
    for row in json.loads(measured([*MOSSCAP, "sql", "-p", project, SENTENCES, "--json"]).output):
        found[Path(row["source"]).name].append(row)
    return found


def words(text: str) -> list[str]:
    folded = text.casefold().replace("'", "").replace("’", "")
    return "".join(each if each.isalnum() else " " for each in folded).split()


def error_rate(pairs: list[tuple[list[str], list[str]]]) -> str:
    errors = sum(Levenshtein.distance(written, exported) for written, exported in pairs)
    count = sum(len(written) for written, _ in pairs)
    return f"{errors / count:.1%} ({errors} in {count})" if count else "no words"


def report(name: str, clips: list[dict], found: dict[str, list[dict]]) -> None:
    whole, partial = [], []
    for clip in clips:
        sentences = found[Path(clip["audio"]).name]
        exported = [each["text"] for each in sentences if each["exported"]]
        if exported:
            pair = words(clip["text"]), words(" ".join(exported))
            (whole if len(exported) == len(sentences) else partial).append(pair)
    print(
        f"{name}: {len(clips)} recordings, {len({clip['speaker'] for clip in clips})} speakers, "
        f"{sum(clip['seconds'] for clip in clips):.0f} s; {len(whole)} kept whole, {len(partial)} in part\n"
        f"  word errors, kept whole: {error_rate(whole)}\n"
        f"  with those kept in part, their rejected words as errors: {error_rate(whole + partial)}"
    )


if __name__ == "__main__":
    voices = Path(sys.argv[1]).resolve() / "voices"
    groups = sample(voices / "manifest.jsonl")
    everything = [clip for clips in groups.values() for clip in clips]
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(sys.argv[2] if len(sys.argv) > 2 else scratch).resolve()
        found = sentences_by_file(voices, everything, project)
    for name, clips in {**groups, "all": everything}.items():
        report(name, clips, found)
