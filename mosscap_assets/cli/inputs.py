"""Turns the inputs and overrides on the command line into changes of the settings."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mosscap_assets.engine.input_stage import ANYWHERE
from mosscap_assets.project import Project
from mosscap_assets.settings import InputSettings, settings_file
from mosscap_resources.config.settings_file import Changes
from mosscap_resources.errors import MosscapError
from mosscap_resources.text.languages import normalize_language


def requested_changes(
    folder: Path,
    overrides: Sequence[str] | None,
    inputs: Sequence[Path] | None,
    language: str | None,
    remove: Sequence[Path] | None,
    replace: bool,
) -> Changes:
    changes = settings_file().parse(overrides or ())
    typed = changes.get("inputs", {})
    if inputs or remove or replace or language is not None:
        before = Project.open(folder, changes).settings.inputs
        language = before.language if language is None and "language" in typed else language
        changes["inputs"] = typed | changed_inputs(
            before, inputs or (), language, remove or (), replace=replace
        )
    return changes


def removed_inputs(changed: Project, forget_missing: bool) -> Sequence[str]:
    """Where recordings may be missing: in the inputs that this command drops."""
    dropped = set(changed.reopened().settings.inputs.paths) - set(changed.settings.inputs.paths)
    return ANYWHERE if forget_missing else sorted(dropped)


def changed_inputs(
    before: InputSettings,
    named: Sequence[Path],
    language: str | None,
    removed: Sequence[Path],
    *,
    replace: bool,
) -> dict[str, Any]:
    """The keys of [inputs] that change. `language` describes the named inputs, or all if none is named."""
    if replace and not named:
        raise MosscapError("--replace needs the inputs that are to take the place of the remembered ones.")
    known = {os.path.realpath(path): path for path in before.paths}
    # A link keeps its name.
    given = {os.path.realpath(path): os.path.abspath(path) for path in named}  # noqa: PTH100
    dropped: set[str] = set()
    for path in removed:
        within = {real for real in known if Path(real).is_relative_to(path.resolve())}
        if not within:
            raise MosscapError(
                f"--remove {path}: the inputs are {', '.join(before.paths) or 'none yet'}. To drop one "
                "file of an input, move it out of its folder or delete its row from the manifest."
            )
        dropped |= within
    kept = {
        real: path for real, path in known.items() if real not in dropped and (real in given or not replace)
    }
    paths = [*kept.values(), *(path for real, path in given.items() if real not in kept)]
    if known and not paths:
        raise MosscapError("--remove would leave no input. Name the new ones in the same command.")
    spoken = {path: before.languages.get(path, before.language) for path in kept.values()}
    # The remembered language described the old inputs, and could mislabel a new one.
    spoken = {path: spoken.get(path, "" if known else before.language) for path in paths}
    if language is not None:
        chosen = [kept.get(real, path) for real, path in given.items()] or paths
        spoken |= dict.fromkeys(chosen, normalize_language(language) if language else "")
    common = next(iter(spoken.values())) if len(set(spoken.values())) == 1 else before.language
    after = {
        "paths": paths,
        "language": common,
        "languages": {path: code for path, code in spoken.items() if code != common},
    }
    return {key: value for key, value in after.items() if value != getattr(before, key)}
