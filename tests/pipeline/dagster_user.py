"""Does in this process what the UI and the daemon do, and reads what a real webserver shows."""

import json
import socket
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import dagster as dg
import pytest

from mosscap_assets.definitions import defs
from mosscap_assets.project import PROJECT_VARIABLE
from tests.pipeline.workbench import Workbench

PATIENCE_S = 300
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
NODES = """{ assetNodes {
    assetKey { path } isMaterializable staleStatus partitionKeys
    partitionStats { numPartitions numMaterialized }
    assetChecksOrError { ... on AssetChecks { checks {
        name executionForLatestMaterialization { status evaluation { description } }
    } } }
} }"""
PARTITIONS = (
    '{ assetNodeOrError(assetKey: {path: ["NAME"]}) { ... on AssetNode { staleStatusByPartition } } }'
)
STATUS = '{ partitionBackfillOrError(backfillId: "ID") { ... on PartitionBackfill { status } } }'


def until(condition, state=str):
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(1)
    pytest.fail(f"the UI never got there: {state()}")


@contextmanager
def serving(start, is_ready=lambda address: Webserver(address).nodes()):
    """`start` is given a free port, and returns the server's process."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with start(port) as process:
        try:
            address = f"http://127.0.0.1:{port}"
            until(lambda: is_ready(address))
            yield address
        finally:
            process.terminate()


@dataclass
class Webserver:
    address: str

    def ask(self, query):
        body = json.dumps({"query": query}).encode()
        request = urllib.request.Request(
            f"{self.address}/graphql", body, {"Content-Type": "application/json"}
        )
        with urllib.request.urlopen(request) as response:
            return json.load(response)["data"]

    def reload(self):
        self.ask('mutation { reloadRepositoryLocation(repositoryLocationName: "mosscap") { __typename } }')

    def backfill(self, assets, languages):
        """As Materialize all does. Returns its final status."""
        chosen = ", ".join(f'{{path: ["{name}"]}}' for name in assets)
        launched = self.ask(
            f"mutation {{ launchPartitionBackfill(backfillParams: {{assetSelection: [{chosen}], "
            f"partitionNames: {json.dumps(languages)}}}) "
            "{ ... on LaunchBackfillSuccess { backfillId } } }"
        )["launchPartitionBackfill"]["backfillId"]
        query = STATUS.replace("ID", launched)
        return until(lambda: self.ask(query)["partitionBackfillOrError"]["status"].replace("REQUESTED", ""))

    def nodes(self):
        found = self.ask(NODES)["assetNodes"]
        return {node["assetKey"]["path"][0]: node for node in found if node["isMaterializable"]}

    def is_evaluated(self):
        """Whether every asset's `up_to_date` check has a result."""
        nodes = self.nodes().values()
        return nodes and all(_checks(node)["up_to_date"][0] in ("SUCCEEDED", "FAILED") for node in nodes)

    def settle(self):
        """Waits until nothing is marked."""
        until(lambda: self.is_evaluated() and not self.marks(), lambda: (self.is_evaluated(), self.marks()))

    def marks(self):
        """For each asset that does not read as up to date, all that says so."""
        found = {}
        for name, node in self.nodes().items():
            marks = {text or check for check, (status, text) in _checks(node).items() if status == "FAILED"}
            marks |= {node["staleStatus"]} - {"FRESH"}
            if stats := node["partitionStats"]:
                each = self.ask(PARTITIONS.replace("NAME", name))["assetNodeOrError"][
                    "staleStatusByPartition"
                ]
                pairs = zip(node["partitionKeys"], each, strict=True)
                marks |= {f"{language}: {status}" for language, status in pairs if status != "FRESH"}
                marks |= {"not filled"} if stats["numMaterialized"] < stats["numPartitions"] else set()
            if marks:
                found[name] = marks
        return found


def _checks(node):
    results = {
        each["name"]: each["executionForLatestMaterialization"] or {}
        for each in node["assetChecksOrError"]["checks"]
    }
    return {
        name: (result.get("status"), (result.get("evaluation") or {}).get("description"))
        for name, result in results.items()
    }


@dataclass
class DagsterUser:
    bench: Workbench
    instance: dg.DagsterInstance
    cursors: dict = field(default_factory=dict)

    def definitions(self):
        """As each run's process loads them."""
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(PROJECT_VARIABLE, str(self.bench.project))
            return defs()

    def materialize(self, assets, language=None, config=None, tags=None):
        return (
            self.definitions()
            .resolve_implicit_global_asset_job_def()
            .execute_in_process(
                {**QUIET, **(config or {})},
                self.instance,
                partition_key=language,
                asset_selection=list(map(dg.AssetKey, assets)),
                tags=tags,
            )
        )

    def tick(self, name, definitions=None):
        definitions = definitions or self.definitions()
        with dg.build_sensor_context(
            instance_ref=self.instance.get_ref(), cursor=self.cursors.get(name), definitions=definitions
        ) as context:
            tick = definitions.resolve_sensor_def(name).evaluate_tick(context)
        self.cursors[name] = tick.cursor
        for event in tick.asset_events:
            self.instance.report_runless_asset_event(event)
        return tick

    def look(self, definitions=None):
        """A tick of the sensor that marks what is due, and the runs that it asks for."""
        for request in self.tick("mark_what_is_due", definitions).run_requests:
            self.run_job(request.job_name)

    def run_job(self, name, config=None):
        job = self.definitions().resolve_job_def(name)
        return job.execute_in_process({**QUIET, **(config or {})}, self.instance, raise_on_error=False)

    def metadata(self, asset):
        event = self.instance.get_latest_materialization_event(dg.AssetKey(asset)).asset_materialization
        return {name: each.value for name, each in event.metadata.items()}

    def materializations(self):
        assets = self.instance.get_asset_keys()
        return [each for key in assets for each in self.instance.fetch_materializations(key, 1000).records]
