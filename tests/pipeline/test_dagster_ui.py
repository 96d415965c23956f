"""Runs and sensors as Dagster starts them, and the real webserver and daemon of `mosscap ui`."""

from types import SimpleNamespace

import dagster as dg
import pytest

from mosscap_assets.orchestration import automation
from mosscap_assets.orchestration.instance import open_instance
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import Transcribe
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.stages.raw_audio import DetectLanguage
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import completed
from tests.pipeline.dagster_user import DagsterUser, Webserver, serving, until
from tests.pipeline.workbench import Workbench, write_speech

pytestmark = pytest.mark.history

LATER = [stage.name for stage in GRAPH.later]


@pytest.fixture
def user(bench):
    with open_instance(Project.open(bench.project)) as instance:
        yield DagsterUser(bench, instance)


def test_the_graph_is_the_stages_with_a_partition_for_each_language(user):
    specs = {spec.key.path[0]: spec for spec in user.definitions().resolve_all_asset_specs()}
    reads = {name: {dep.asset_key.path[0] for dep in spec.deps} for name, spec in specs.items()}
    assert reads["raw_audio"] == {"inputs"} and reads["export"] == {"training_prompts", "raw_audio", "plan"}
    assert reads["baseline_stats"] == {"raw_audio", "sentence_scores"}
    assert {name for name, spec in specs.items() if spec.partitions_def} == set(LATER)
    assert set(specs) == {"inputs", "plan", "raw_audio", *LATER, "export"}


def test_a_run_works_with_its_resources_as_configured_and_saves_nothing(bench, user):
    resources = user.definitions().resources
    assert set(resources) == {"store", "asr", "scorer", "workers"}
    assert all(isinstance(resource, dg.ConfigurableResource) for resource in resources.values())
    user.materialize(
        ["sentence_scores"], "en", {"resources": {"scorer": {"config": {"toy": {"warmth": 5.0}}}}}
    )
    assert bench.column("SELECT DISTINCT WARM FROM sentence_scores") == [5.0]
    assert "the scorer's weights changed" in bench.mosscap("plan")


def test_one_action_takes_a_new_project_to_its_export(tmp_path, monkeypatch):
    monkeypatch.setattr(DetectLanguage, "prepare", lambda *_: None)
    monkeypatch.setattr("mosscap_resources.asr.language_id.detect_language", lambda *_: completed("de"))
    bench = Workbench(tmp_path)
    write_speech(bench.audio / "a.wav")
    bench.edit("mosscap.toml", "paths = []", 'paths = ["audio"]')
    with open_instance(Project.open(bench.project)) as instance:
        user = DagsterUser(bench, instance)
        user.tick("mark_what_is_due")
        assert instance.get_dynamic_partitions("language") == ["every-language"]
        user.materialize(["raw_audio", *LATER, "export"], "every-language")
        assert user.tick("mark_what_is_due").skip_message == "Everything is up to date."
        assert instance.get_dynamic_partitions("language") == ["de"]
    assert bench.rows() and "Nothing to do" in bench.mosscap("plan")


def test_a_run_for_one_language_names_the_one_that_it_leaves_behind(bench, user):
    write_speech(bench.audio / "de" / "a.wav")
    user.materialize(["raw_audio"])
    bench.reword_lexicon()
    run = user.materialize(["captions", "training_prompts"], "en")
    assert any("de is not up to date" in entry.user_message for entry in user.instance.all_logs(run.run_id))
    with pytest.raises(dg.Failure, match="needs alignments, which is out of date for de"):
        user.materialize(["captions", "training_prompts"], "de")


def test_a_refresh_is_followed_by_waves_of_runs_until_one_fails(bench, user):
    write_speech(bench.audio / "de" / "new.wav")
    bench.edit("mosscap.toml", 'source = "reference"', 'source = "corpus"')

    def launched():
        requests = user.tick("runs_after_refresh").run_requests
        return [(run.partition_key, [key.path[0] for key in run.asset_selection]) for run in requests]

    assert launched() == []
    user.definitions().resolve_job_def("refresh").execute_in_process(instance=user.instance)
    [first] = user.tick("runs_after_refresh").run_requests
    after_first = dict(user.cursors)
    assert first.partition_key == "de" and first.asset_selection[-1].path == ["sentence_scores"]
    # A corpus baseline waits for every language's scores.
    assert [(language, assets[0]) for language, assets in launched()] == [
        ("de", "baseline_stats"),
        ("en", "baseline_stats"),
    ]
    assert launched() == [(None, ["export"])]
    assert launched() == []
    user.cursors = after_first
    user.instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.FAILURE, tags=first.tags))
    assert launched() == []


def test_telemetry_is_off_whatever_the_folder_is_called(bench, finished):
    for each in (bench, finished):
        with open_instance(Project.open(each.project)) as instance:
            assert not instance.telemetry_enabled and instance.get_runs_count() >= 2


def test_the_watcher_waits_for_a_file_that_is_being_copied(bench, user):
    write_speech(bench.audio / "en" / "new.wav")
    assert "copied" in user.tick("watch_inputs").skip_message
    bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 0")
    assert len(user.tick("watch_inputs").run_requests) == 1
    bench.run()
    user.tick("mark_what_is_due")
    assert "Nothing" in user.tick("watch_inputs").skip_message
    bench.reword_lexicon()
    assert user.tick("watch_inputs").run_requests


def test_the_watcher_tries_a_failed_refresh_again_after_longer_and_longer_waits(bench, user, monkeypatch):
    def fail(*_):
        raise MosscapError("the GPU is gone")

    write_speech(bench.audio / "en" / "new.wav")
    bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 0")
    assert user.tick("watch_inputs").run_requests
    user.materialize(["raw_audio"])
    with monkeypatch.context() as patch, pytest.raises(dg.Failure):
        patch.setattr(Transcribe, "__call__", fail)
        user.materialize(["alignments"], "en", tags=automation.REFRESH_TAG)
    user.tick("mark_what_is_due")
    failed_at = automation.latest_run(user.instance).end_time

    def runs_after(seconds):
        monkeypatch.setattr(automation, "time", SimpleNamespace(time=lambda: failed_at + seconds))
        return bool(user.tick("watch_inputs").run_requests)

    assert [runs_after(seconds) for seconds in (59, 61, 119, 121, 239)] == [False, True, False, True, False]


@pytest.mark.browser
def test_the_ui_marks_an_edit_and_one_click_does_it_and_the_watcher_picks_up_new_audio(bench, page):
    by_command = bench.copy_to(bench.root / "by_command")
    with serving(lambda port: bench.start("ui", "--port", port, stdout=None)) as address:
        server = Webserver(address)
        until(lambda: server.is_evaluated() and not server.marks())
        for each in (bench, by_command):
            each.reword_lexicon()
        until(lambda: set(server.marks()) == {"captions", "training_prompts", "export"})

        page.set_default_timeout(60_000)
        page.goto(f"{address}/assets/sentence_scores?view=events")
        page.get_by_text("Show Markdown").last.click()
        page.wait_for_function("() => document.querySelector('img[alt=AROU]')?.naturalWidth > 0")

        # Nodes only show their tags when the whole graph fits at a readable size.
        page.set_viewport_size({"width": 4400, "height": 900})
        page.goto(f"{address}/asset-groups")
        page.get_by_text("Unsynced").wait_for()
        button = page.get_by_role("button", name="Materialize all").bounding_box()
        page.mouse.click(button["x"] + button["width"] + 15, button["y"] + 10)
        page.get_by_text("Materialize unsynced").click()
        dialog = page.get_by_role("dialog").filter(has_text="Materialize unsynced assets")
        dialog.get_by_text("export").first.wait_for()
        dialog.get_by_role("button", name="Materialize").click()
        page.get_by_text("Launched run").wait_for()
        until(lambda: server.is_evaluated() and not server.marks())
        by_command.run()
        assert bench.rows() == by_command.rows()

        write_speech(bench.audio / "de" / "new.wav")
        bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 0")
        bench.edit("mosscap.toml", "watch = false", "watch = true")
        until(
            lambda: (
                (bench.export / "train.de.jsonl").exists() and server.is_evaluated() and not server.marks()
            )
        )
    assert "Nothing to do" in bench.run()
