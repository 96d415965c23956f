"""`mosscap verify`: does the chosen scorer give the scores that it should?"""

from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli.options import ProjectOption, SetOption

SCORES_FILE = "clip_scores.jsonl"


def verify(
    scores: Annotated[
        Path,
        typer.Argument(
            metavar="SCORES.jsonl",
            help=f"Known scores, with an `audio` path each or audio/<id>.mp3 beside them; "
            f"or a folder with {SCORES_FILE}.",
        ),
    ],
    project: ProjectOption = None,
    overrides: SetOption = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Score only the first N clips.")
    ] = None,
) -> None:
    """Score audio with known scores and print the agreement per score. Exits with 1 unless all agree."""
    from mosscap_assets.fitting.verify import run_verify
    from mosscap_assets.settings import load_settings

    settings = load_settings(project, overrides or ())
    file = scores / SCORES_FILE if scores.is_dir() else scores
    if not run_verify(
        file, limit, settings.scoring.scorer, settings.scorer_settings, settings.compute, typer.echo
    ):
        raise typer.Exit(1)
