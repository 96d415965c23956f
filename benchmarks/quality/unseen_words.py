"""Word errors in the export of a default run, on English speech that nothing was tuned or fitted on.

    python -m benchmarks.quality.unseen_words DATA

Never choose a rule or a threshold by this sample: the README quotes it as unseen.
"""

import random
import shutil
from collections import defaultdict
from pathlib import Path

from benchmarks.figures import word_errors
from benchmarks.running import by_file_name, command_line, mosscap, query
from mosscap_assets.fitting.shipped.corpus import Take, read_takes

SEED = 0
GROUP_S = 90
SENTENCES = """
SELECT source, text, coalesce(clip_id IN (SELECT clip_id FROM training_prompts), false) AS exported
FROM sentences ORDER BY source, start_s
"""


def group_of(clip: Take) -> str:
    if clip.corpus != "speechocean":
        return clip.corpus
    return "speechocean, adults" if clip.age >= 18 else "speechocean, under 18"


def sample(voices: Path) -> dict[str, list[Take]]:
    """English clips with a text, drawn until each group has GROUP_S seconds or runs out."""
    clips = [clip for clip in read_takes(voices) if clip.language == "en" and clip.text]
    clips.sort(key=lambda clip: str(clip.path))
    random.Random(SEED).shuffle(clips)
    groups = defaultdict(list)
    for clip in clips:
        drawn = groups[group_of(clip)]
        if sum(each.seconds for each in drawn) < GROUP_S:
            drawn.append(clip)
    return dict(sorted(groups.items()))


def sentences_by_file(clips: list[Take], project: Path) -> dict[str, list[dict]]:
    # The audio is copied, so that the run finds no manifest or transcript beside it.
    (audio := project / "audio").mkdir(exist_ok=True)
    for clip in clips:
        shutil.copyfile(clip.path, audio / clip.path.name)
    mosscap("run", audio, "-p", project, "--language", "en")
    return by_file_name(query(project, SENTENCES))


def error_rate(pairs: list[tuple[str, str, str]]) -> str:
    errors, count = word_errors(pairs)
    return f"{errors / count:.1%} ({errors} in {count})" if count else "no words"


def report(name: str, clips: list[Take], found: dict[str, list[dict]]) -> None:
    whole, partial = [], []
    for clip in clips:
        sentences = found[clip.path.name]
        exported = [each["text"] for each in sentences if each["exported"]]
        if exported:
            pair = clip.text, " ".join(exported), "en"
            (whole if len(exported) == len(sentences) else partial).append(pair)
    print(
        f"{name}: {len(clips)} recordings, {len({clip.speaker for clip in clips})} speakers, "
        f"{sum(clip.seconds for clip in clips):.0f} s; {len(whole)} kept whole, {len(partial)} in part\n"
        f"  word errors, kept whole: {error_rate(whole)}\n"
        f"  with those kept in part, their rejected words as errors: {error_rate(whole + partial)}"
    )


if __name__ == "__main__":
    with command_line(__doc__) as arguments:
        groups = sample(arguments.data / "voices")
        everything = [clip for clips in groups.values() for clip in clips]
        found = sentences_by_file(everything, arguments.scratch)
    for name, clips in {**groups, "all": everything}.items():
        report(name, clips, found)
