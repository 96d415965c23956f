"""The commands that fit and verify a scorer."""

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


def fit(
    targets: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[TARGETS.jsonl]...", help="Audio with scores, votes or other labels."),
    ] = None,
    project: ProjectOption = None,
    apply: Annotated[bool, typer.Option("--apply", help="Make the project use the result.")] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The heads file. Default: heads.safetensors, in -p DIR.",
        ),
    ] = None,
    hold_out: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Leave out this set, speaker or file. Repeatable; takes * and ?."),
    ] = None,
    max_sentences: Annotated[
        int, typer.Option(min=1, metavar="N", help="Take at most this many of the project's sentences.")
    ] = 50_000,
    cache: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where features are kept, so that a fit resumes. Default: beside --out."
        ),
    ] = None,
    note: Annotated[str, typer.Option(help="Stored in the heads file, for credit and licences.")] = "",
    overrides: SetOption = None,
) -> None:
    """Learn a project's emotions and styles from a few labels, or fit heads for the probe scorer.

    For a project that the probe scored, -p learns from its supplied labels and your corrections, and reports
    how well each class holds up. Heads are fitted to target files, or to a project's laion or ears scores.
    """
    from mosscap_assets.fitting.fit import FitRequest, run_fit
    from mosscap_assets.settings import load_settings

    request = FitRequest(
        target_files=targets or [],
        project=project,
        max_sentences=max_sentences,
        hold_out=hold_out or [],
        out=out,
        cache=cache,
        note=note,
        apply=apply,
    )
    run_fit(request, load_settings(project, overrides or ()).compute, typer.echo)
