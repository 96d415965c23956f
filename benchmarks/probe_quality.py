"""The probe scorer's bars: the shipped heads' cross-validation, and a real run on recordings they never met.

Usage: python benchmarks/probe_quality.py DATA_FOLDER [--captions]
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import Any

from sklearn.metrics import roc_auc_score

from mosscap_assets.fitting import selection
from mosscap_assets.fitting.examples import VOTED_EMOTIONS
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.scorers.catalog import DIMENSIONS
from mosscap_resources.scorers.probe.heads import Heads
from mosscap_resources.scorers.probe.scorer import SHIPPED_HEADS

Line = tuple[str, str, str]
Row = dict[str, Any]

HELD_OUT = {"librivox", "thorsten", "emodb_09", "emodb_11"}
SENTENCES = """
SELECT r.path, c.caption, c.instruction, c.text, s."Anger", s."Disgust", s."Fear", s."Elation", s."Sadness",
       s."S_WHIS", s.genuineness,
       coalesce(list(g.emotion) FILTER (g.decision IS NOT NULL), []) AS salient,
       coalesce(list(g.emotion) FILTER (g.decision <> 'dropped'), []) AS named, a.start_s
FROM captions c
JOIN sentence_scores s USING (sentence_id)
JOIN alignments a USING (sentence_id)
JOIN raw_audio r ON r.recording_id = c.recording_id
LEFT JOIN gated_emotions g USING (sentence_id)
GROUP BY ALL ORDER BY r.path, a.start_s
"""


def report(data: Path) -> list[Line]:
    """(what, measured, bar) for each figure."""
    return cross_validated() + held_out(captioned(data))


def cross_validated() -> list[Line]:
    """`mosscap fit` measured these and stored them with the heads."""
    description = Heads.read(SHIPPED_HEADS).description
    figure = {head.name: head.figure for head in description.heads + description.left_out}
    dimensions = [head.figure for head in description.heads if head.name in DIMENSIONS]
    bars = {
        selection.GENDER_STATED: ">= 70%",
        selection.GENDER_RIGHT: ">= 97%",
        selection.PLAIN_WITH_EMOTION: "<= 10%",
    }
    lines = [
        ("VoiceNet dimensions shipped", str(len(dimensions)), ">= 45"),
        ("Their median r against LAION", f"{median(dimensions):.2f}", ">= 0.75"),
        ("Genuineness r", f"{figure['genuineness']:.2f}", ">= 0.6"),
        *((f"{name} AUC, acted speech", f"{figure[name]:.3f}", ">= 0.9") for name in VOTED_EMOTIONS.values()),
        *((what, counted(*count), bars.get(what, "")) for what, count in description.checks.items()),
    ]
    return [(f"Cross-validated: {what}", measured, bar) for what, measured, bar in lines]


def held_out(rows: list[Row]) -> list[Line]:
    acted = [row for row in rows if row["set"].startswith("emodb")]
    narration = [row for row in rows if row["set"] == "librivox"]
    plain = [row for row in rows if row.get("emotion") in (None, "neutral")]
    whispers = [row for row in rows if row.get("emotion") == "whisper"]
    voiced = [row for row in rows if row.get("emotion") != "whisper"]
    angry = [row for row in rows if row.get("emotion") in ("anger", "angry")]
    happy = [row for row in acted if row["emotion"] == "happiness"]
    found = [(row, name) for row in acted if (name := VOTED_EMOTIONS.get(row["emotion"])) in row["salient"]]
    genders = [(stated_gender(row), row["gender"]) for row in rows if row.get("gender")]
    lines = []
    for label, name in VOTED_EMOTIONS.items():
        auc = roc_auc_score([row["emotion"] == label for row in acted], [row[name] for row in acted])
        lines.append((f"{name} AUC, two EmoDB actors", f"{auc:.3f}", ">= 0.9"))
    lines += [
        ("Plain sentences with an emotion word", share([row["named"] for row in plain]), "<= 10%"),
        (
            "LibriVox sentences with no inline caption",
            share([not row["caption"] for row in narration]),
            ">= 50%",
        ),
        ("Gender stated", share([stated for stated, _ in genders]), ">= 70%"),
        (
            "Gender right where stated",
            share([stated == true for stated, true in genders if stated]),
            ">= 97%",
        ),
        ("The whisper reads as a whisper", share([is_whisper(row) for row in whispers]), "all"),
        ("Voiced sentences read as a whisper", share([is_whisper(row) for row in voiced]), ""),
        ("Angry takes named as angry", share(["Anger" in row["named"] for row in angry]), "most"),
        ("Happy takes named as angry", share(["Anger" in row["named"] for row in happy]), ""),
        (
            "Rightly found emotions that pass the gate",
            share([name in row["named"] for row, name in found]),
            "",
        ),
    ]
    return [(f"Held out: {what}", measured, bar) for what, measured, bar in lines]


def captioned(data: Path) -> list[Row]:
    """Each kept sentence of a default run, with its recording's labels. The run is told only the language."""
    speech = (data / "speech").resolve()
    listed = map(json.loads, (speech / "manifest.jsonl").read_text("utf-8").splitlines())
    labels = {
        str(speech / row["audio"]): row for row in listed if HELD_OUT & {row["set"], row.get("speaker")}
    }
    for row in labels.values():
        if row["set"] == "thorsten":  # one man's voice, as its source says
            row["gender"] = "male"
    with tempfile.TemporaryDirectory() as folder:
        manifest, project = Path(folder, "held_out.jsonl"), Path(folder, "project")
        lines = (json.dumps({"audio": path, "language": row["language"]}) for path, row in labels.items())
        manifest.write_text("\n".join(lines), "utf-8")
        command = [sys.executable, "-m", "mosscap_assets.cli", "run", str(manifest), "-p", str(project)]
        subprocess.run(command, check=True, stdout=sys.stderr)
        with GRAPH.connect(project) as connection:
            result = connection.sql(SENTENCES)
            return [labels[row[0]] | dict(zip(result.columns, row, strict=True)) for row in result.fetchall()]


def stated_gender(row: Row) -> str | None:
    noun = re.search(r"\b(wo)?man\b", row["instruction"])
    return noun and ("female" if noun[1] else "male")


def is_whisper(row: Row) -> bool:
    return bool(re.search(r"whisper(?!y)", f"{row['caption']} {row['instruction']}", re.IGNORECASE))


def share(cases: Sequence[object]) -> str:
    return counted(sum(map(bool, cases)), len(cases))


def counted(cases: int, total: int) -> str:
    return f"{cases / max(total, 1):.1%} ({cases} of {total})"


if __name__ == "__main__":
    sentences = captioned(Path(sys.argv[1]))
    if "--captions" in sys.argv:
        for sentence in sentences:
            label = f"{sentence['audio']} {sentence.get('emotion') or ''}"
            print(
                f"{label:<36} g={sentence['genuineness']:.1f}",
                sentence["caption"],
                sentence["instruction"],
                sep=" | ",
            )
    for line in cross_validated() + held_out(sentences):
        print("{:<72}{:<24}{}".format(*line))
