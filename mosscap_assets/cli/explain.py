"""mosscap explain"""

from typing import TYPE_CHECKING, Annotated

import typer

from mosscap_assets.cli.options import DEFAULT_PROJECT, FolderOption
from mosscap_resources.errors import MosscapError

if TYPE_CHECKING:
    from mosscap_assets.captioning.phrases.explain import Rationale


HEADINGS = {
    "rejected": "Rejected",
    "inline": "Inline",
    "instruction": "Instruction",
    "measured": "Measured",
    "not written": "Salient, but not written",
    "nearest": "Nearest to being salient",
}


def explain(
    sentence_id: Annotated[str, typer.Argument(help="From the review page, or any view.")],
    folder: FolderOption = DEFAULT_PROJECT,
) -> None:
    """Say why a sentence has its caption and instruction."""
    from mosscap_assets.engine.causes import describe_causes
    from mosscap_assets.project import Project
    from mosscap_assets.review.explanation import Explanation
    from mosscap_assets.stages.graph import GRAPH

    project = Project.open_existing(folder)
    with GRAPH.connect(folder) as connection:
        found = connection.sql("FROM sentences WHERE sentence_id = ?", params=[sentence_id]).pl().to_dicts()
    if not found:
        raise MosscapError(f"{folder} has no sentence {sentence_id}. The view `captions` lists their ids.")
    sentence = found[0]
    why = Explanation(GRAPH.lineage(project), sentence["recording_id"])
    print(f"{sentence['source']}, {sentence['start_s']:.2f}-{sentence['end_s']:.2f} s")
    for field in ("text", "caption", "instruction"):
        print(f"{field + ':':<13}{sentence[field] or '(none)'}")
    if why.pending:
        changes = describe_causes(why.pending)
        print(f"\nSince the last run, {changes}. Run again before relying on these reasons.")
    reasons = why.reasons([sentence_id]).get(sentence_id, [])
    if not sentence["rejected"] and all(reason.place != "inline" for reason in reasons):
        print("\nIt has no caption.")
    for place, heading in HEADINGS.items():
        if lines := [_line(reason) for reason in reasons if reason.place == place]:
            print(f"\n{heading}:", *lines, sep="\n  ")


def _line(reason: "Rationale") -> str:
    from mosscap_resources.scorers.catalog import score_label

    value = "" if reason.value is None else f" {reason.value:.2f}"
    figures = [score_label(reason.score) + value] if reason.score else []
    if reason.z is not None:
        figures += [f"median {reason.median:.2f}", f"spread {reason.spread:.2f}", f"z {reason.z:+.2f}"]
    parts = [
        reason.phrase and f'"{reason.phrase}"',
        ", ".join(figures),
        reason.rule,
        reason.gate and f"gate {reason.gate}",
    ]
    return " | ".join(filter(None, parts))
