"""mosscap clean and mosscap save-baseline"""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli.options import DEFAULT_PROJECT, FolderOption
from mosscap_resources.errors import MosscapError


def clean(folder: FolderOption = DEFAULT_PROJECT) -> None:
    """Free the results kept from earlier models and removed files, and retry files that crashed a worker."""
    from mosscap_assets.graph.lineage import Lineage
    from mosscap_assets.graph.schemas import PARTS
    from mosscap_assets.project import Project
    from mosscap_resources.store.locks import holding

    project = Project.open_existing(folder)
    store = project.store

    def size() -> int:
        return sum(path.stat().st_size for path in (store.folder / "parts").rglob("*") if path.is_file())

    with ExitStack() as locks:
        for name in ("run", "tables", *(f"language-{language}" for language in Lineage(project).languages)):
            locks.enter_context(holding(store.folder, name))
        before = size()
        for stage in PARTS:
            store.sweep(stage, compact=True)
        print(f"Freed {(before - size()) / 1e6:,.2f} MB.")


def save_baseline(
    file: Annotated[Path, typer.Argument(help="The JSON file to write.")],
    folder: FolderOption = DEFAULT_PROJECT,
    name: Annotated[
        str | None, typer.Option(help="Which language or domain, where there are several.")
    ] = None,
) -> None:
    """Save the project's baseline, for baseline.source = "file" in another project."""
    from mosscap_assets.captioning.baseline import write_baseline
    from mosscap_assets.graph.lineage import Lineage
    from mosscap_assets.project import Project

    baselines = Lineage(Project.open_existing(folder)).baselines
    if name is None and len(baselines) == 1:
        [name] = baselines
    if name not in baselines:
        raise MosscapError(
            f"choose a baseline with --name. {folder} has: {', '.join(sorted(baselines)) or 'none yet'}"
        )
    if file.exists():
        raise MosscapError(f"{file} exists. Choose another name, or remove it.")
    write_baseline(file, baselines[name])
    print(f"Saved. Use it with: --set baseline.source=file --set baseline.file={file}")
