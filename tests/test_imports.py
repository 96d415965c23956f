"""Imports run one way. Those inside functions and for type checking count too."""

import graphlib
from pathlib import Path

import grimp
import pytest
from importlinter.cli import lint_imports

from mosscap_assets.stages.graph import GRAPH

REPOSITORY = Path(__file__).resolve().parents[1]


def test_the_contracts_in_pyproject_hold(monkeypatch, capsys):
    monkeypatch.chdir(REPOSITORY)
    assert lint_imports(no_cache=True) == 0, capsys.readouterr().out


def test_no_files_import_each_other_in_a_cycle():
    graph = grimp.build_graph("mosscap_assets", "mosscap_resources", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("mosscap_resources.records") < order.index("mosscap_assets.definitions")


@pytest.mark.parametrize("name", [table.name for table in GRAPH.tables if table.name != "languages"])
def test_the_engine_names_no_stage(name):
    files = list((REPOSITORY / "mosscap_assets" / "engine").rglob("*.py"))
    assert files and [file.name for file in files if name in file.read_text("utf-8")] == []
