"""What a run would redo, and why. Loads no model and decodes no audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import polars as pl

from mosscap_assets.engine.graph import Graph
from mosscap_assets.engine.input_stage import UNEXAMINED, describe_changes
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.stage import Due
from mosscap_resources.store.store import EVERY_LANGUAGE


@dataclass(frozen=True)
class Step:
    asset: str
    language: str | None
    recordings: int
    """How many would be computed. The stored results of the rest are reused."""
    why: str


class Run(NamedTuple):
    """One run of Dagster."""

    assets: list[str]
    language: str | None


def plan(
    graph: Graph[P],
    project: P,
    inputs: pl.DataFrame | None = None,
    only: Sequence[str] = (),
    *,
    inputs_moved: bool = False,
) -> list[Step]:
    """The steps in running order, for a fresh survey of the `inputs` or else the published ones.

    Once the inputs' content has moved, every language gets steps, if only with nothing to compute:
    that is what tells Dagster that it is still current.
    """
    lineage, first = graph.lineage(project, inputs), graph.inputs
    steps, unexamined = [], 0
    if inputs is not None:
        published = first.published(project.store)
        unexamined = inputs.filter(rejected=UNEXAMINED).height
        if why := describe_changes(published, inputs) or "; ".join(first.changes(lineage, EVERY_LANGUAGE)):
            steps.append(Step(first.name, None, unexamined, why))
            inputs_moved = published is None or first.content_version(published) != first.content_version(
                inputs
            )
    redone: set[tuple[str, str]] = set()
    for stage in graph.later:
        if unexamined:
            steps.append(Step(stage.name, None, unexamined, "new recordings"))
        for language in (each for each in lineage.languages if not only or each in only):
            earlier = [each.name for each in stage.ancestors if (each.name, language) in redone]
            follows = f"follows {earlier[-1]}" if earlier else ""
            due = stage.due(lineage, language)
            if not due and (follows or inputs_moved):
                due = Due(0, follows or "other recordings changed")
            if due:
                steps.append(
                    Step(stage.name, language, due.recordings, due.why or follows or "its recordings changed")
                )
                redone.add((stage.name, language))
        idle = all(step.asset != stage.name for step in steps)
        if idle and stage.output and not stage.output.is_current(lineage):
            steps.append(Step(stage.name, None, 0, f"{stage.output.name} is missing files or out of date"))
    return steps


def waves(graph: Graph[P], steps: Sequence[Step]) -> list[list[Run]]:
    """The runs that do the steps after the inputs. Those of one wave may go side by side."""
    found = []
    for per_language, stages in groupby(graph.later, lambda stage: stage.per_language):
        names = [stage.name for stage in stages]
        due = {(step.asset, step.language if per_language else None) for step in steps if step.asset in names}
        languages = sorted({language for _, language in due}, key=str)
        found.append([Run([name for name in names if (name, each) in due], each) for each in languages])
    return [wave for wave in found if wave]
