"""Imports run one way. Those inside functions and for type checking count too."""

import ast
import graphlib
import re
from collections import Counter
from pathlib import Path

import grimp
from importlinter.cli import lint_imports

from mosscap_assets.stages.graph import GRAPH

REPOSITORY = Path(__file__).resolve().parents[1]


def nodes_in(*folders):
    paths = [path for folder in folders for path in (REPOSITORY / folder).rglob("*.py")]
    assert paths
    return [node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8")))]


def test_the_contracts_in_pyproject_hold(monkeypatch, capsys):
    monkeypatch.chdir(REPOSITORY)
    assert lint_imports(no_cache=True) == 0, capsys.readouterr().out


def test_no_files_import_each_other_in_a_cycle():
    graph = grimp.build_graph("mosscap_assets", "mosscap_resources", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(graphlib.TopologicalSorter(imports).static_order())
    assert order.index("mosscap_resources.records") < order.index("mosscap_assets.definitions")


def test_no_string_of_the_engine_or_the_orchestration_names_a_stage():
    """The contracts rule out an import. tests/assets/engine runs both on other stages."""
    nodes = nodes_in("mosscap_assets/engine", "mosscap_assets/orchestration")
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    strings = [str(node.value) for node in nodes if isinstance(node, ast.Constant) and node not in docstrings]
    words = {word for string in strings for word in re.findall(r"\w+", string.replace("stored_", ""))}
    assert "recording_id" in words
    assert words & {stage.name for stage in GRAPH.stages} == set()


def test_no_class_name_is_used_twice():
    nodes = nodes_in("mosscap_assets", "mosscap_resources")
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
