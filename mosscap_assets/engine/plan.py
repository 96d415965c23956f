"""What a run would redo, and why. Loads no model and decodes no audio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from mosscap_assets.engine.causes import Cause, CauseKind, describe_causes
from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.input_stage import UNEXAMINED, as_last_read, input_changes
from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.stage import PendingWork, Stage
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

    def __str__(self) -> str:
        return f"{self.asset}{f' ({self.language})' * bool(self.language)}: {self.why}"


class PlannedRun(NamedTuple):
    """One run of Dagster."""

    assets: list[str]
    language: str | None


def plan(
    graph: StageGraph[P], project: P, inputs: pl.DataFrame | None = None, only: Sequence[str] = ()
) -> list[Step]:
    """The steps in running order, for a fresh scan of the `inputs` or else the published ones."""
    first, unread = graph.inputs, sum(unexamined(inputs).values())
    if inputs is not None:
        inputs = as_last_read(inputs, published := first.published(project.store))
    lineage, steps, new = graph.lineage(project, inputs), [], unexamined(inputs)
    if inputs is not None:
        changed = input_changes(published, inputs)
        causes = first.damage(lineage, EVERY_LANGUAGE) or changed or first.changes(lineage, EVERY_LANGUAGE)
        causes = causes or [Cause(CauseKind.NEVER_RUN, first.name)] * bool(unread)
        if causes:
            steps.append(Step(first.name, None, unread, causes))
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
                causes = due.causes or follows or [_left_behind(stage, lineage, language)]
                steps.append(Step(stage.name, language, due.recordings, causes))
                redone.add((stage.name, language))
        idle = all(step.asset != stage.name for step in steps)
        if idle and stage.output and not stage.output.is_current(lineage):
            steps.append(Step(stage.output.name, None, 0, [Cause(CauseKind.OUTPUT_STALE, stage.output.name)]))
    return steps


def _left_behind(stage: Stage[P], lineage: Lineage[P], language: str) -> Cause:
    """Why a stage has work though its recipe is the same and all before it is done."""
    store, project = lineage.store, lineage.project

    def written_ns(each: Stage[P]) -> int:
        path = store.current_file(each.name, each.partition(project, language))
        return path.stat().st_mtime_ns if path.exists() else 0

    stored = set(store.index(stage.name, language)["recording_id"])
    newer = [each for each in stage.ancestors[1:] if written_ns(each) > written_ns(stage)]
    if newer and stored == set(stage.keys(lineage, language)["recording_id"]):
        return Cause(CauseKind.UPSTREAM_STALE, newer[0].name)
    return Cause(CauseKind.RECORDINGS_CHANGED)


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
        cause = f"{min(absent)}: the project's languages are {', '.join(languages) or 'none'}"
        raise MosscapError(f"--only {cause}", in_ui=f"`only` has {cause}")
    for stage in (each for each in graph.later if each.spans_languages(project)):
        earlier = {each.name for each in stage.ancestors}
        for step in plan(graph, project, inputs):
            if step.asset in earlier and step.language and step.language not in only:
                raise MosscapError(
                    f"{stage.name} spans all languages, and {step.asset} is out of date for {step.language}. "
                    "Run that language too."
                )


def plan_runs(graph: StageGraph[P], project: P, steps: Sequence[Step]) -> list[PlannedRun]:
    """The runs that do the steps of the languages. A stage that spans them waits for all before it."""
    due = {(step.asset, step.language) for step in steps}
    languages = sorted({step.language for step in steps if step.language})
    waves: list[list[str]] = [[]]
    for stage in graph.later:
        waves += [[]] if stage.spans_languages(project) else []
        waves[-1].append(stage.name)
    runs = (
        PlannedRun([name for name in wave if (name, language) in due], language)
        for wave in waves
        for language in languages
    )
    return [run for run in runs if run.assets]
