"""A refresh from the command line, on the Dagster instance that the UI shows."""

from collections.abc import Sequence

from mosscap_assets.engine.graph import StageGraph
from mosscap_assets.engine.last_run import record_run_state
from mosscap_assets.engine.lineage import P
from mosscap_assets.engine.plan import PlannedRun
from mosscap_assets.orchestration.driver import carry_out, prepared
from mosscap_resources.config.settings_file import Changes


def run(
    graph: StageGraph[P], project: P, changes: Changes, only: Sequence[str] = (), removed: Sequence[str] = ()
) -> bool:
    """Saves `changes` and runs. Returns whether there was anything to do.

    The caller holds RUN_LOCK, and opened the project under it with `changes`.
    """
    with record_run_state(project.store), prepared(graph, project, only, removed) as steps:
        # Only now, so that a refused input, model or language is not remembered.
        project.remember(changes)
        if steps:
            # Dagster takes seconds to import, which a run with nothing to do is spared.
            from mosscap_assets.orchestration import instance as instances
            from mosscap_assets.orchestration.assets import launcher

            with instances.open_instance(project) as instance:
                launch = launcher(graph, project, instance, "command line", bool(removed))
                carry_out(graph, project, steps, only, launch)
                if graph.outputs:
                    launch(PlannedRun(list(graph.outputs), None))
    return bool(steps)
