"""The work of one step of a Dagster run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import Lineage, P
from mosscap_assets.engine.plan import check_languages, plan, plan_runs
from mosscap_assets.engine.stage import SHARED_LOCK, Stage
from mosscap_assets.orchestration.history import AssetReport, History
from mosscap_assets.orchestration.metadata import describe
from mosscap_assets.orchestration.resources import StoreResource
from mosscap_assets.orchestration.specs import LANGUAGE, Specs
from mosscap_resources.errors import MosscapError
from mosscap_resources.store.locks import hold_lock
from mosscap_resources.store.store import EVERY_LANGUAGE
from mosscap_resources.system.hashing import digest
from mosscap_resources.system.progress import print_message, progress_bar


@dataclass(frozen=True)
class StepRunner(Generic[P]):
    graph: StageGraph[P]
    project: P
    specs: Specs
    store: StoreResource
    context: dg.AssetExecutionContext

    @property
    def history(self) -> History:
        return History(self.context.instance, self.specs)

    def make(self, stage: Stage[P], language: str | None, removed: Sequence[str] = ()) -> AssetReport:
        """With no language, the inputs."""
        if stage.on_workers and self.project.workers.on_this_host:
            self.store.take_models()
        label = step_label(stage.name, language)
        with (
            hold_lock(self.project.store.folder, stage.lock(language or EVERY_LANGUAGE)),
            progress_bar(label),
        ):
            lineage = self.graph.lineage(self.project)
            if language:
                outcome = stage.materialize(lineage, language)
            else:
                outcome = self.graph.inputs.materialize(lineage, EVERY_LANGUAGE, removed)
                self.context.instance.add_dynamic_partitions(
                    LANGUAGE, self.graph.lineage(self.project).languages
                )
            report = stored_report(stage, lineage, language)
        return report._replace(metadata=outcome._asdict() | report.metadata)

    def write(self, stage: Stage[P]) -> AssetReport:
        """The stage's output, from the rows that each language has now."""
        assert stage.output
        with (
            hold_lock(self.project.store.folder, SHARED_LOCK),
            progress_bar(f"Writing the {stage.output.name}"),
        ):
            lineage = self.graph.lineage(self.project)
            if self.graph.inputs.published(lineage.store) is None:
                raise MosscapError(
                    f"the {stage.output.name} needs {self.graph.inputs.name}. Materialise that first."
                )
            self.graph.refuse_damage(lineage)
            raise_failed_checks(
                stage,
                {each.name: stage.failing_rows(each, lineage, lineage.languages) for each in stage.checks},
            )
            for index in lineage.store.all_published(stage.name):
                lineage.store.check_parts(stage.name, index)
            shown = stage.output.write(lineage)
        metadata = {
            name: dg.MetadataValue.path(value) if isinstance(value, Path) else value
            for name, value in shown.items()
        }
        return output_report(stage, lineage)._replace(metadata=metadata)

    def name_what_is_left(self) -> None:
        with hold_lock(self.project.store.folder, SHARED_LOCK):
            steps = plan(self.graph, self.project)
        first = {step.language: step for step in reversed(steps) if step.language}
        for language, step in sorted(first.items()):
            self.context.log.warning(
                f"{language} is not up to date, and keeps its last rows. It needs {step.asset}: {step.why}."
            )

    def catch_up(self, only: Sequence[str]) -> None:
        """All that `mosscap plan` lists, short of the outputs."""
        graph, project = self.graph, self.project
        inputs = graph.scan_inputs(project)
        check_languages(graph, project, inputs, only)
        graph.inputs.refresh_timestamps(project.store, inputs)
        if any(step.asset == graph.inputs.name for step in plan(graph, project, inputs, only)):
            self._make_in_passing(graph.inputs, None)
        for wave in plan_runs(graph, project, plan(graph, project, None, only)):
            for run in wave:
                for stage in (each for each in graph.later if each.name in run.assets):
                    self._make_in_passing(stage, run.language)

    def record(self, asset: str, language: str | None, report: AssetReport) -> None:
        self.history.record(asset, language, report, f"Made in run {self.context.run.run_id}.")

    def _make_in_passing(self, stage: Stage[P], language: str | None) -> None:
        print_message(f"Bringing {step_label(stage.name, language)} up to date.")
        report = self.make(stage, language)
        self.record(stage.name, language, report)
        raise_failed_checks(stage, report.failing_rows)


def step_label(asset: str, language: str | None) -> str:
    return f"{asset} ({language})" if language else asset


def stored_report(stage: Stage[P], lineage: Lineage[P], language: str | None) -> AssetReport:
    """Runs the checks. Nothing is built on rows that fail one."""
    partition = language or EVERY_LANGUAGE
    failing_rows = {check.name: stage.failing_rows(check, lineage, [partition]) for check in stage.checks}
    if any(failing_rows.values()):
        lineage.store.mark_failed(stage.name, partition)
        return AssetReport("", {}, failing_rows)
    return AssetReport(
        stage.data_version(lineage, partition), describe(stage, lineage, language), failing_rows
    )


def output_report(stage: Stage[P], lineage: Lineage[P]) -> AssetReport:
    versions = [stage.data_version(lineage, language) for language in lineage.languages]
    return AssetReport(digest(lineage.recipes[stage.name], versions), {}, {})


def raise_failed_checks(stage: Stage[P], failing_rows: dict[str, list[dict]]) -> None:
    for check in stage.checks:
        if rows := failing_rows[check.name]:
            raise MosscapError(
                f"The check {check.name} failed on {stage.name}: {rows[0]}. {check.description}"
            )
