"""The real webserver and daemon, started by `mosscap ui`."""

import json
import socket
import time
import urllib.request
from contextlib import contextmanager, suppress

import dagster as dg
import pytest

from mosscap_assets.engine.wiring.assets import define_assets
from mosscap_assets.engine.wiring.instance import open_instance
from mosscap_assets.engine.wiring.resources import define_resources
from mosscap_assets.engine.wiring.triggers import define_triggers
from mosscap_assets.project import Project
from mosscap_assets.stages.graph import GRAPH
from tests.pipeline.workbench import write_speech

STALENESS = "{ assetNodes { assetKey { path } staleStatus } }"
PATIENCE_S = 240


def until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(1)
    pytest.fail("the UI never got there")


def stale(address):
    body = json.dumps({"query": STALENESS}).encode()
    request = urllib.request.Request(f"{address}/graphql", body, {"Content-Type": "application/json"})
    with urllib.request.urlopen(request) as response:
        nodes = json.load(response)["data"]["assetNodes"]
    if not nodes:
        raise OSError("still loading")
    return {node["assetKey"]["path"][0] for node in nodes if node["staleStatus"] != "FRESH"}


@contextmanager
def ui(bench):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with bench.start("ui", "--port", port, stdout=None) as process:
        try:
            address = f"http://127.0.0.1:{port}"
            until(lambda: stale(address) == set())
            yield address
        finally:
            process.terminate()


def sensor(bench, name):
    project = Project.open(bench.project)
    sensors = define_triggers(GRAPH, project, project.settings.automation).sensors
    return next(each for each in sensors if each.name == name)


def test_the_graph_is_the_assets_in_order(finished):
    specs = [asset.get_asset_spec() for asset in define_assets(GRAPH, Project.open(finished.project))]
    assert {spec.key.path[0]: sorted(dep.asset_key.path[0] for dep in spec.deps) for spec in specs} == {
        "raw_audio": [],
        "alignments": ["raw_audio"],
        "sentence_scores": ["alignments", "raw_audio"],
        "baseline_stats": ["raw_audio", "sentence_scores"],
        "gated_emotions": ["baseline_stats", "sentence_scores"],
        "named_speakers": ["alignments", "raw_audio", "sentence_scores"],
        "captions": [
            "alignments",
            "baseline_stats",
            "gated_emotions",
            "named_speakers",
            "raw_audio",
            "sentence_scores",
        ],
        "training_prompts": ["captions", "raw_audio"],
    }


def test_a_run_works_with_its_resources_as_configured_and_saves_nothing(bench):
    project = Project.open(bench.project)
    resources = define_resources(GRAPH, project)
    assert set(resources) == {"store", "asr", "scorer", "workers"}
    assert all(isinstance(resource, dg.ConfigurableResource) for resource in resources.values())
    with open_instance(project) as instance:
        dg.materialize(
            define_assets(GRAPH, project),
            selection=["sentence_scores"],
            partition_key="en",
            instance=instance,
            resources=resources,
            run_config={"resources": {"scorer": {"config": {"toy": {"warmth": 5.0}}}}},
        )
    assert bench.column("SELECT DISTINCT WARM FROM sentence_scores") == [5.0]
    assert "the scorer's weights changed" in bench.mosscap("plan")


def test_a_refresh_is_followed_by_waves_of_runs_until_one_fails(bench):
    write_speech(bench.audio / "de" / "new.wav")
    project, follow = Project.open(bench.project), sensor(bench, "runs_after_refresh")
    assets, resources = define_assets(GRAPH, project), define_resources(GRAPH, project)
    triggers = define_triggers(GRAPH, project, project.settings.automation)
    definitions = dg.Definitions.merge(dg.Definitions(assets, resources=resources), triggers)

    def launched(cursor):
        context = dg.build_sensor_context(
            instance_ref=instance.get_ref(), cursor=cursor, definitions=definitions
        )
        tick = follow.evaluate_tick(context)
        runs = [
            (run.partition_key, [key.path[0] for key in run.asset_selection]) for run in tick.run_requests
        ]
        return runs, tick

    with open_instance(project) as instance:
        assert launched(None)[0] == []
        definitions.resolve_job_def("refresh").execute_in_process(instance=instance)
        models, first = launched(None)
        assert models == [("de", ["alignments", "sentence_scores"])]
        tables, second = launched(first.cursor)
        assert tables == [
            (None, ["baseline_stats", "gated_emotions", "named_speakers", "captions", "training_prompts"])
        ]
        assert launched(second.cursor)[0] == []
        failed = dg.DagsterRun("job", status=dg.DagsterRunStatus.FAILURE, tags=first.run_requests[0].tags)
        instance.add_run(failed)
        assert launched(first.cursor)[0] == []


def test_telemetry_is_off_whatever_the_folder_is_called(bench, finished):
    for each in (bench, finished):
        with open_instance(Project.open(each.project)) as instance:
            assert not instance.telemetry_enabled and instance.get_runs_count() >= 3


def test_the_watcher_waits_for_a_file_that_is_being_copied(bench):
    project, watch = Project.open(bench.project), sensor(bench, "watch_inputs")
    write_speech(bench.audio / "en" / "new.wav")
    with open_instance(project) as instance:
        assert "copied" in watch(dg.build_sensor_context(instance)).skip_message
        bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 0")
        watch = sensor(bench, "watch_inputs")
        first = watch(dg.build_sensor_context(instance))
        assert len(first.run_requests) == 1
        assert "Nothing" in watch(dg.build_sensor_context(instance, cursor=first.cursor)).skip_message
        bench.reword_lexicon()
        assert watch(dg.build_sensor_context(instance, cursor=first.cursor)).run_requests


@pytest.mark.models
@pytest.mark.browser
def test_an_edit_goes_stale_in_the_ui_and_new_audio_is_picked_up(real, tmp_path, page):
    bench = real.copy_to(tmp_path / "it's [1] 100%")
    bench.run()
    by_command = bench.copy_to(bench.root / "by_command")
    with ui(bench) as address:
        for each in (bench, by_command):
            each.reword_lexicon()
        until(lambda: stale(address) == {"captions", "training_prompts"})
        for each in (bench, by_command):
            each.edit("mosscap.toml", 'statistic = "median"', 'statistic = "mean"')
        later = {"baseline_stats", "gated_emotions", "captions", "training_prompts"}
        until(lambda: stale(address) == later)

        page.set_default_timeout(60_000)
        page.goto(f"{address}/assets/sentence_scores?view=events")
        page.get_by_text("Show Markdown").last.click()
        page.wait_for_function("() => document.querySelector('img[alt=AROU]')?.naturalWidth > 0")

        # Nodes only show their tags when the whole graph fits at a readable size.
        page.set_viewport_size({"width": 3200, "height": 700})
        page.goto(f"{address}/asset-groups")
        page.get_by_text("Unsynced").nth(len(later) - 1).wait_for()
        assert page.get_by_text("Unsynced").count() == len(later)
        button = page.get_by_role("button", name="Materialize all").bounding_box()
        page.mouse.click(button["x"] + button["width"] + 15, button["y"] + 10)
        page.get_by_text("Materialize unsynced").click()
        dialog = page.get_by_role("dialog").filter(has_text="Materialize unsynced assets")
        dialog.get_by_text("training_prompts").first.wait_for()
        dialog.get_by_role("button", name="Materialize").click()
        page.get_by_text("Launched run").wait_for()
        until(lambda: stale(address) == set())
        by_command.run()
        assert bench.exported_bytes() == by_command.exported_bytes()

        write_speech(bench.audio / "de" / "new.wav")
        bench.edit("mosscap.toml", "settle_s = 60.0", "settle_s = 0")
        bench.edit("mosscap.toml", "watch = false", "watch = true")
        until(lambda: (bench.export / "train.de.jsonl").exists() and stale(address) == set())
    assert "Nothing to do" in bench.run()
