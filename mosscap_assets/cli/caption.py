"""`mosscap caption`: stored scores in, captions out."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli.options import ProjectOption, SetOption


def caption(
    scores: Annotated[Path, typer.Argument(metavar="SCORES.jsonl", help="One clip's scores a line.")],
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A saved baseline, or LAION's baseline_stats.json.")
    ] = None,
    save_baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the baseline that was used to a new file.")
    ] = None,
    project: ProjectOption = None,
    overrides: SetOption = None,
) -> None:
    """Caption stored score vectors, with no audio and no model. Prints one JSON line for each."""
    from mosscap_assets.captioning.score_file import caption_score_file
    from mosscap_assets.settings.load import SETTINGS_FILE, load_settings
    from mosscap_resources.errors import MosscapError

    if project and not (project / SETTINGS_FILE).is_file():
        raise MosscapError(f"{project} is not a mosscap project: it has no {SETTINGS_FILE}.")
    settings = load_settings(project, overrides or ())
    lexicon = project / "lexicon.toml" if project else None
    for row in caption_score_file(scores, settings, baseline, lexicon, save_baseline):
        sys.stdout.write(json.dumps(row) + "\n")
