"""The graph as Dagster sees it: each stage, each output, and the two observed sources."""

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.stage import Stage

LANGUAGE = "language"
LANGUAGES = dg.DynamicPartitionsDefinition(name=LANGUAGE)
GROUP = "mosscap"
INPUTS, PLAN = "inputs", "plan"
OUTPUT = "Materialising it does all that `mosscap plan` lists, unless the run is for chosen languages."

Specs = dict[str, dg.AssetSpec]


def asset_specs(graph: StageGraph[P], project: P, versions: dict[str, str]) -> Specs:
    """In running order. Code versions come from the settings, which is how a partition shows an edit."""

    def deps(stage: Stage[P]) -> list[dg.AssetDep]:
        mapping = dg.AllPartitionMapping() if stage.spans_languages(project) else None
        reads = [
            dg.AssetDep(read.name, partition_mapping=None if read is graph.inputs else mapping)
            for read in stage.reads
        ]
        return reads + [dg.AssetDep(INPUTS)] * stage.in_parts

    specs = {
        stage.name: dg.AssetSpec(
            stage.name,
            description=stage.description,
            deps=deps(stage),
            code_version=versions[stage.name],
            partitions_def=None if stage is graph.inputs else LANGUAGES,
            group_name=GROUP,
            kinds={"duckdb"},
        )
        for stage in graph.stages
    }
    return specs | {
        name: dg.AssetSpec(
            name,
            description=OUTPUT,
            deps=[stage.name, PLAN],
            code_version=versions[stage.name],
            group_name=GROUP,
        )
        for name, stage in graph.outputs.items()
    }
