"""The graph as Dagster sees it: each stage, each output, and the two sources that say what is due."""

import dagster as dg

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.stage import Stage

LANGUAGE = "language"
LANGUAGES = dg.DynamicPartitionsDefinition(name=LANGUAGE)
GROUP = "mosscap"
INPUTS, PLAN = "inputs", "plan"
SOURCES = {
    INPUTS: "Whether the files under [inputs] are still as they were listed.",
    PLAN: "What `mosscap plan` finds to do in the inputs, settings, lexicon, corrections and results.",
}
OUTPUT = (
    "Unsynced whenever `mosscap plan` has work. Materialising it does all that work, unless the run or "
    "backfill is for chosen languages."
)

Specs = dict[str, dg.AssetSpec]


def asset_specs(graph: StageGraph[P], project: P, versions: dict[str, str]) -> Specs:
    """In running order. Code versions come from the settings, which is how a partition shows an edit."""

    def deps(stage: Stage[P]) -> list[dg.AssetDep]:
        mapping = dg.AllPartitionMapping() if stage.spans_languages(project) else None
        return [
            dg.AssetDep(read.name, partition_mapping=None if read is graph.inputs else mapping)
            for read in stage.reads
        ]

    specs = {
        stage.name: dg.AssetSpec(
            stage.name,
            description=stage.description,
            deps=deps(stage) or [dg.AssetDep(INPUTS)],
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
            deps=[stage.name, graph.inputs.name, PLAN],
            code_version=str(stage.version),
            group_name=GROUP,
        )
        for name, stage in graph.outputs.items()
    }
