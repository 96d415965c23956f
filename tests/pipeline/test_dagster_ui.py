"""Runs and sensors as Dagster starts them, and the real webserver and daemon of `mosscap ui`."""

import re
import shutil
from types import SimpleNamespace

import dagster as dg
import pytest

from mosscap_assets.cli.dagster_dev import OPENING_PAGE
from mosscap_assets.orchestration import automation
from mosscap_assets.orchestration.instance import open_instance
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import Transcribe
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.stages.raw_audio import DetectLanguage
from mosscap_resources.errors import MosscapError
from mosscap_resources.inference.client import completed
from tests.pipeline.dagster_user import DagsterUser, Webserver, serving, until
from tests.pipeline.workbench import REPOSITORY, Workbench, write_speech

pytestmark = pytest.mark.history

LATER = [stage.name for stage in GRAPH.later]


@pytest.fixture
def user(bench):
    with open_instance(Project.open(bench.project)) as instance:
        yield DagsterUser(bench, instance)


def test_the_graph_is_the_stages_with_a_partition_for_each_language(user):
    specs = {spec.key.path[0]: spec for spec in user.definitions().resolve_all_asset_specs()}
    reads = {name: {dep.asset_key.path[0] for dep in spec.deps} for name, spec in specs.items()}
    assert reads["alignments"] == {"raw_audio", "inputs"} and reads["export"] == {"training_prompts", "plan"}
    assert reads["baseline_stats"] == {"raw_audio", "sentence_scores"}
    assert {name for name, spec in specs.items() if spec.partitions_def} == {"inputs", *LATER}
    assert set(specs) == {"inputs", "plan", "raw_audio", *LATER, "export", "evaluations"}


def test_a_run_works_with_its_resources_as_configured_and_saves_nothing(bench, user):
    resources = user.definitions().resources
    assert set(resources) == {"store", "asr", "scorer", "workers"}
    assert all(isinstance(resource, dg.ConfigurableResource) for resource in resources.values())
    user.materialize(
        ["sentence_scores"], "en", {"resources": {"scorer": {"config": {"toy": {"warmth": 5.0}}}}}
    )
    assert bench.column("SELECT DISTINCT WARM FROM sentence_scores") == [5.0]
    assert "the scorer's weights changed" in bench.mosscap("plan")


@pytest.fixture
def newcomer(tmp_path, monkeypatch):
    """A project that never ran, whose one recording turns out to be German."""
    monkeypatch.setattr(DetectLanguage, "prepare", lambda *_: None)
    monkeypatch.setattr("mosscap_resources.asr.language_id.detect_language", lambda *_: completed("de"))
    bench = Workbench(tmp_path)
    write_speech(bench.audio / "a.wav")
    bench.edit("mosscap.toml", "paths = []", 'paths = ["audio"]')
    with open_instance(Project.open(bench.project)) as instance:
        user = DagsterUser(bench, instance)
        user.look()
        yield user


def lose_the_gpu(*_):
    raise MosscapError("the GPU is gone")


@pytest.mark.parametrize(
    ("assets", "language"), [(["export"], None), (["raw_audio", *LATER, "export"], "en")]
)
def test_one_action_takes_a_new_project_to_its_export_also_after_a_failure(
    newcomer, monkeypatch, assets, language
):
    with monkeypatch.context() as patch, pytest.raises(dg.Failure, match="GPU is gone"):
        patch.setattr(Transcribe, "__call__", lose_the_gpu)
        newcomer.materialize(assets, language)
    newcomer.look()
    assert newcomer.instance.get_dynamic_partitions("language") == ["en", "de"]
    newcomer.materialize(assets, language)
    newcomer.look()
    assert newcomer.instance.get_dynamic_partitions("language") == ["de"]
    assert newcomer.bench.rows() and "Nothing to do" in newcomer.bench.mosscap("plan")


def test_a_run_that_would_leave_no_rows_fails_and_keeps_the_export(bench, user):
    before = bench.exported_bytes()
    bench.edit("mosscap.toml", "min_snr_db = 8.0", "min_snr_db = 800")
    with pytest.raises(dg.Failure, match=r"Rejected: \d+ as noise.*left as it was, and is out of date"):
        user.materialize(["export"])
    with pytest.raises(MosscapError, match="left as it was"):
        bench.run()
    assert bench.exported_bytes() == before and "export is missing files or out" in bench.mosscap("plan")


def test_a_project_of_unusable_files_fails(newcomer):
    (newcomer.bench.audio / "a.wav").write_bytes(b"RIFF and no more")
    assert not newcomer.run_job("refresh").success


def test_each_asset_shows_what_it_rejected_and_the_export_its_size(bench, user):
    (bench.audio / "en" / "broken.wav").write_bytes(b"RIFF and no more")
    bench.edit("mosscap.toml", "max_clip_s = 30.0", "max_clip_s = 3.5")
    assert user.run_job("refresh").success
    listed, worded, exported = map(user.metadata, ("raw_audio", "captions", "export"))
    assert listed["rejected: not_audio"] == 1 and "broken" in listed["rejected inputs"]
    assert (
        worded["rejected: too_long"]
        == bench.column("SELECT count(*) FROM rejections WHERE reason = 'too_long'")[0]
    )
    assert exported["rows"] == len(bench.rows()) and exported["rejected: not_audio"] == 1
    assert exported["hours"] == pytest.approx(sum(row["duration_s"] for row in bench.rows()) / 3600, abs=1e-4)
    assert "instruction" in exported["preview"]


@pytest.mark.parametrize(("typed", "warmth"), [({}, 4.0), ({"toy": {"warmth": 5}}, 5.0)])
def test_a_re_executed_run_takes_the_files_values_unless_others_were_typed(bench, user, typed, warmth):
    """The UI sends every default as the run's own configuration."""
    job = user.definitions().resolve_job_def("refresh")
    config = dg.validate_run_config(job, {"resources": {"scorer": {"config": typed}}})
    bench.edit("mosscap.toml", "warmth = 3.0", "warmth = 4.0")
    assert user.run_job("refresh", {"resources": config["resources"]}).success
    assert bench.column("SELECT DISTINCT WARM FROM sentence_scores") == [warmth]


def test_the_last_step_alone_still_does_all_that_is_due(bench, user):
    """It is all that Re-execute from failure runs."""
    bench.edit("mosscap.toml", "top_k = 3", "top_k = 1")
    job = user.definitions().resolve_job_def("refresh")
    assert job.execute_in_process(instance=user.instance, op_selection=["export.write"]).success
    assert "Nothing to do" in bench.mosscap("plan")


@pytest.mark.parametrize(
    ("assets", "language", "config", "message"),
    [
        (["captions", "training_prompts"], "en", {}, "inputs.paths"),
        (["export"], None, {}, "inputs.paths"),
        (["captions"], "en", {"resources": {"scorer": {"config": {"toy": {"warmth": "hot"}}}}}, "Launchpad"),
    ],
)
def test_a_missing_input_or_a_bad_value_is_refused_by_its_setting(
    bench, user, assets, language, config, message
):
    before = bench.exported_bytes()
    bench.reword_lexicon()
    shutil.rmtree(bench.audio)
    with pytest.raises(dg.Failure, match=message) as failure:
        user.materialize(assets, language, config)
    assert " --" not in failure.value.description and bench.exported_bytes() == before


@pytest.mark.parametrize("cron", ["@daily", "0 2 * * SAT-SUN", "0 2 * * 5L", "0 0 30 2 *", "0 0 2 * * *"])
def test_a_schedule_is_accepted_exactly_if_dagster_accepts_it(bench, user, cron):
    bench.edit("mosscap.toml", 'cron = ""', f'cron = "{cron}"')
    if cron in ("@daily", "0 2 * * SAT-SUN"):
        assert user.definitions().resolve_schedule_def("scheduled_refresh").cron_schedule == cron
    else:
        with pytest.raises(MosscapError, match=r"automation\.cron"):
            bench.mosscap("plan")
        assert dg.AssetKey("export") in user.definitions().resolve_all_asset_keys()


def test_a_tick_waits_for_a_new_file_and_for_another_refresh(bench, user):
    bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 5")
    schedule = user.definitions().resolve_schedule_def("scheduled_refresh")
    arrived = write_speech(bench.audio / "en" / "new.wav").stat().st_mtime
    for going, launches in enumerate((True, True, False)):
        ticked = schedule(dg.build_schedule_context(user.instance))
        assert isinstance(ticked, dg.RunRequest) == launches
        user.instance.add_run(dg.DagsterRun("refresh", status=dg.DagsterRunStatus.STARTED))
        if not going:
            assert user.run_job("refresh", ticked.run_config).success
    assert user.instance.get_latest_materialization_event(dg.AssetKey("raw_audio")).timestamp > arrived + 5
    assert any("new.wav" in row["source"] for row in bench.rows())


def test_a_reason_names_the_asset_that_changed(bench, user):
    bench.edit("mosscap.toml", 'source = "reference"', 'source = "language"')
    bench.edit("mosscap.toml", "min_group_size = ", "min_group_size = 2 # ")
    user.materialize(["baseline_stats"], "en")
    assert re.search("gated_emotions .* follows baseline_stats", bench.mosscap("plan"))


def test_no_materialisation_or_observation_is_reported_outside_a_run():
    sources = (path.read_text("utf-8") for path in (REPOSITORY / "mosscap_assets").rglob("*.py"))
    assert not any(
        re.search(r"report_runless|dg\.Asset(Materialization|Observation)\b", text) for text in sources
    )


def test_a_run_for_one_language_names_the_one_that_it_leaves_behind(bench, user):
    write_speech(bench.audio / "de" / "a.wav")
    user.materialize(["raw_audio"])
    bench.reword_lexicon()
    run = user.materialize(["captions", "training_prompts", "export"], "en")
    assert any("de is not up to date" in entry.user_message for entry in user.instance.all_logs(run.run_id))
    with pytest.raises(dg.Failure, match="needs alignments, which is out of date for de"):
        user.materialize(["captions", "training_prompts"], "de")


def test_a_corpus_baseline_waits_for_every_languages_scores(bench, user):
    write_speech(bench.audio / "de" / "new.wav")
    bench.edit("mosscap.toml", 'source = "reference"', 'source = "corpus"')
    bench.edit("mosscap.toml", "min_group_size = ", "min_group_size = 2 # ")
    assert user.run_job("refresh").success and "Nothing to do" in bench.mosscap("plan")


def test_telemetry_is_off_whatever_the_folder_is_called(bench, finished):
    for each in (bench, finished):
        with open_instance(Project.open(each.project)) as instance:
            assert not instance.telemetry_enabled and instance.get_runs_count() >= 2


def test_the_watcher_waits_for_a_file_that_is_being_copied(bench, user):
    write_speech(bench.audio / "en" / "new.wav")
    assert "copied" in user.tick("watch_inputs").skip_message
    bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 0")
    assert len(user.tick("watch_inputs").run_requests) == 1
    assert user.run_job("refresh").success
    assert "Nothing" in user.tick("watch_inputs").skip_message
    bench.reword_lexicon()
    assert user.tick("watch_inputs").run_requests


def test_the_watcher_tries_a_failed_refresh_again_after_longer_and_longer_waits(bench, user, monkeypatch):
    write_speech(bench.audio / "en" / "new.wav")
    bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 0")
    assert user.tick("watch_inputs").run_requests
    monkeypatch.setattr(Transcribe, "__call__", lose_the_gpu)
    failed = user.run_job("refresh")
    failed_at = user.instance.get_run_record_by_id(failed.run_id).end_time

    def runs_after(seconds):
        monkeypatch.setattr(automation, "time", SimpleNamespace(time=lambda: failed_at + seconds))
        return bool(user.tick("watch_inputs").run_requests)

    assert [runs_after(seconds) for seconds in (59, 61, 119, 121, 239)] == [False, True, False, True, False]


@pytest.mark.browser
def test_under_the_daemon_a_backfill_one_click_and_the_schedule_each_finish(tmp_path, page):
    bench = Workbench(tmp_path)
    write_speech(bench.audio / "a.wav", "lighthouse", seconds=15)
    bench.edit("mosscap.toml", "paths = []", 'paths = ["audio"]')
    with serving(lambda port: bench.start("ui", "--port", port, stdout=None)) as address:
        server = Webserver(address)
        languages = until(lambda: server.nodes()["alignments"]["partitionKeys"])
        assert server.backfill(["raw_audio", *LATER, "export"], languages) == "COMPLETED_SUCCESS"
        server.settle()
        bench.edit("mosscap.toml", "top_k = 3", "top_k = 1")
        until(lambda: "STALE" in server.marks().get("export", ()))
        assert set(server.marks()) <= {"captions", "training_prompts", "export"}

        page.set_default_timeout(60_000)
        page.goto(f"{address}/assets/sentence_scores?view=events")
        page.get_by_text("Show Markdown").last.click()
        page.wait_for_function("() => document.querySelector('img[alt=AROU]')?.naturalWidth > 0")
        page.goto(address + OPENING_PAGE)
        page.get_by_text("Unsynced").first.wait_for()
        page.get_by_role("button", name="Materialize").first.click()
        page.get_by_text("Launched run").wait_for()
        server.settle()

        write_speech(bench.audio / "de" / "new.wav")
        bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 0")
        bench.edit("mosscap.toml", 'cron = ""', 'cron = "* * * * *"')
        until((bench.export / "train.de.jsonl").exists)
    assert "Nothing to do" in bench.run()
