"""What a run would redo, and why. Loads no model and decodes no audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from mosscap_assets.engine.causes import Cause, CauseKind, describe_causes
from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.input_stage import UNEXAMINED, input_changes
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.stage import PendingWork
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.store import EVERY_LANGUAGE


@dataclass(frozen=True)
class Step:
    asset: str
    language: str | None
    recordings: int
    """How many would be computed. The stored results of the rest are reused."""
    causes: list[Cause]

    @property
    def why(self) -> str:
        return describe_causes(self.causes)


class PlannedRun(NamedTuple):
    """One run of Dagster."""

    assets: list[str]
    language: str | None


def plan(
    graph: StageGraph[P], project: P, inputs: pl.DataFrame | None = None, only: Sequence[str] = ()
) -> list[Step]:
    """The steps in running order, for a fresh scan of the `inputs` or else the published ones."""
    lineage, first = graph.lineage(project, inputs), graph.inputs
    steps, new = [], unexamined(inputs)
    if inputs is not None:
        changed = input_changes(first.published(project.store), inputs)
        causes = first.damage(lineage, EVERY_LANGUAGE) or changed or first.changes(lineage, EVERY_LANGUAGE)
        if causes:
            steps.append(Step(first.name, None, sum(new.values()), causes))
    redone: set[tuple[str, str]] = set()
    for stage in graph.later:
        steps += [
            Step(stage.name, language, count, [Cause(CauseKind.NEW_RECORDINGS)])
            for language, count in new.items()
            if not (only and language) or language in only
        ]
        for language in (each for each in lineage.languages if not only or each in only):
            earlier = [each.name for each in stage.ancestors if (each.name, language) in redone]
            follows = [Cause(CauseKind.UPSTREAM_STALE, name) for name in earlier[-1:]]
            if due := stage.due(lineage, language) or (follows and PendingWork(0, follows)):
                causes = due.causes or follows or [Cause(CauseKind.RECORDINGS_CHANGED)]
                steps.append(Step(stage.name, language, due.recordings, causes))
                redone.add((stage.name, language))
        idle = all(step.asset != stage.name for step in steps)
        if idle and stage.output and not stage.output.is_current(lineage):
            steps.append(Step(stage.name, None, 0, [Cause(CauseKind.OUTPUT_STALE, stage.output.name)]))
    return steps


def unexamined(inputs: pl.DataFrame | None) -> dict[str | None, int]:
    """How many of the scanned inputs are new, by language. None is a language still to be detected."""
    if inputs is None:
        return {}
    return dict(inputs.filter(rejected=UNEXAMINED).group_by("language").len().sort("language").iter_rows())


def check_languages(graph: StageGraph[P], project: P, inputs: pl.DataFrame, only: Sequence[str]) -> None:
    """Refuse a choice of languages that no run could satisfy."""
    new = unexamined(inputs)
    if not only or None in new:
        return
    languages = sorted({*graph.lineage(project, inputs).languages, *filter(None, new)})
    if absent := set(only) - set(languages):
        raise MosscapError(
            f"--only {min(absent)}: the project's languages are {', '.join(languages) or 'none'}"
        )
    for stage in (each for each in graph.later if each.spans_languages(project)):
        earlier = {each.name for each in stage.ancestors}
        for step in plan(graph, project, inputs):
            if step.asset in earlier and step.language and step.language not in only:
                raise MosscapError(
                    f"{stage.name} spans all languages, and {step.asset} is out of date for {step.language}. "
                    "Run that language too."
                )


def plan_runs(graph: StageGraph[P], project: P, steps: Sequence[Step]) -> list[list[PlannedRun]]:
    """The runs that do the steps after the inputs. Those of one wave may go side by side."""
    due: list[dict[str, list[str]]] = [{}]
    for stage in graph.later:
        if stage.spans_languages(project):
            due.append({})
        for step in steps:
            if step.asset == stage.name and step.language:
                due[-1].setdefault(step.language, []).append(stage.name)
    found = [[PlannedRun(wave[language], language) for language in sorted(wave)] for wave in due if wave]
    if found and len(found[-1]) == 1:
        found[-1][0].assets.extend(graph.outputs)
    elif steps:
        found.append([PlannedRun(list(graph.outputs), None)])
    return found
