"""The commands that read a JSONL file and need no project: caption and check."""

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
    from mosscap_assets.captioning.caption_scores import caption_score_file
    from mosscap_assets.captioning.captioner import Captioner
    from mosscap_assets.captioning.lexicon import project_lexicon
    from mosscap_assets.project import Project
    from mosscap_assets.settings import load_settings
    from mosscap_resources.scorers.registry import SCORERS

    if project:
        Project.open_existing(project)
    settings, lexicon = load_settings(project, overrides or ()), project_lexicon(project)
    chosen = {"source": "file", "file": str(baseline)} if baseline else {}
    # A file does not say which scorer made it. Published ones are LAION's, unless another is chosen.
    name = "laion" if settings.scoring.scorer == "probe" else settings.scoring.scorer
    rows = caption_score_file(
        scores,
        lambda against: Captioner(against, lexicon, settings.gate, settings.captions),
        settings.baseline.model_copy(update=chosen),
        lambda: SCORERS[name].reference_baseline(settings.table(name)),
        save_baseline,
        scale=SCORERS[name].scales(settings.table(name))[0],
    )
    for row in rows:
        sys.stdout.write(json.dumps(row) + "\n")


def check(
    file: Annotated[Path, typer.Argument(metavar="FILE.jsonl", help="Training rows, from mosscap or not.")],
) -> None:
    """Check training rows against the grammar and the trainer's contract. Exits with 1 if any row is bad."""
    from mosscap_assets.training_prompts.contract import check_file

    report = check_file(file)
    for problem in report.problems:
        typer.echo(f"{file}: line {problem.line}: {problem.cause}".encode(errors="backslashreplace"))
    if report.note:
        typer.echo(f"{file}: note: {report.note}")
    if report.problems:
        bad = len({problem.line for problem in report.problems})
        typer.echo(f"{min(bad, report.rows)} of {report.rows} rows are bad.")
        raise typer.Exit(1)
    typer.echo(f"{file}: all {report.rows} rows are good.")
