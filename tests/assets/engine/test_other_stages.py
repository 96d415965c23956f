"""The engine and the orchestration, on a graph that shares no stage with mosscap's."""

from dataclasses import replace

import polars as pl

from mosscap_assets.engine.causes import Cause, CauseKind
from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.input_stage import InputStage
from mosscap_assets.engine.plan import Step, plan
from mosscap_assets.engine.recording_stage import TableStage
from mosscap_assets.orchestration.run import run
from mosscap_assets.project import Project
from mosscap_resources.store.recordings import text_columns

NOTES = InputStage(
    name="notes",
    description="One row is a note.",
    version=1,
    columns=pl.Schema(
        {
            **text_columns("recording_id", "content_id", "source", "path", "language", "rejected"),
            **dict.fromkeys(("duration_s", "file_size", "file_mtime_ns"), pl.Float64),
        }
    ),
    find=lambda project: pl.DataFrame(
        {
            **dict.fromkeys(("recording_id", "content_id", "source", "path"), ("a", "b", "c")),
            "language": "en",
            "duration_s": [1.0, 2.0, 3.0],
            "rejected": [None, None, "too_long"],
        }
    ),
    fingerprint=lambda project: ("", 0),
    analyses=(),
    rejections="SELECT source, NULL, rejected, NULL, recording_id, 0 FROM notes WHERE rejected NOT NULL",
)
SCALED = TableStage(
    name="scaled",
    description="One row is a note's length, times captions.top_k.",
    version=1,
    reads=(NOTES,),
    settings=("captions.top_k",),
    columns=pl.Schema({"recording_id": pl.String, "value": pl.Float64}),
    work=lambda lineage, batch: batch.recordings.with_columns(
        value=pl.col("duration_s") * lineage.project.settings.captions.top_k
    ),
)


def test_they_are_planned_run_shown_and_redone_by_their_declarations(tmp_path):
    graph, project = StageGraph(NOTES, SCALED), Project.open(tmp_path)
    assert run(graph, project, {}) and not run(graph, project, {})
    with graph.connect(tmp_path) as connection:
        assert connection.sql("FROM scaled ORDER BY ALL").fetchall() == [("a", 3.0), ("b", 6.0)]
        assert connection.sql("SELECT stage, source FROM rejections").fetchall() == [("notes", "c")]

    [step] = plan(graph, project.reopened({"captions": {"top_k": 2}}))
    assert step == Step("scaled", "en", 2, [Cause(CauseKind.SETTING_CHANGED, "captions.top_k", 3, 2)])
    [step] = plan(StageGraph(NOTES, replace(SCALED, version=2)), project)
    assert step.why == "mosscap's code changed"
