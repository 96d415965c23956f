"""`mosscap verify`: does the chosen scorer give the scores that it should?"""

from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli.options import ProjectOption, SetOption
from mosscap_resources.errors import MosscapError

SCORES_FILE = "clip_scores.jsonl"
CLIPS_AT_ONCE = 32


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
    import numpy as np

    from mosscap_assets.fitting.examples import read_targets
    from mosscap_assets.settings.load import load_settings
    from mosscap_assets.verification import agreement, report
    from mosscap_resources.audio.decode import load_audio
    from mosscap_resources.progress import progress_bar
    from mosscap_resources.scorers.registry import SCORERS

    settings = load_settings(project, overrides or ())
    name = settings.scoring.scorer
    file = scores / SCORES_FILE if scores.is_dir() else scores
    found, without_audio = read_targets(file)
    examples = [example for example in found if example.scores or example.top_emotions][:limit]
    if not examples:
        raise MosscapError(f"{file} has no row with `voicenet`, `emotions`, `genuineness` or `blend` scores.")

    scorer_settings = settings.scorer_settings
    if name == "laion":
        scorer_settings = settings.laion.model_copy(update={"bursts": False})
    scorer = SCORERS[name].load(scorer_settings, settings.compute)
    values = []
    with progress_bar("Scoring", len(examples), "clips") as progress:
        for start in range(0, len(examples), CLIPS_AT_ONCE):
            waves = [load_audio(example.audio.path) for example in examples[start : start + CLIPS_AT_ONCE]]
            values.append(scorer.score(waves).values)
            progress.update(len(waves))

    results = agreement.compare(examples, np.concatenate(values), agreement.BARS[name])
    passed, verdict = report.verdict(results, agreement.BARS[name])
    typer.echo(report.table(results))
    skipped = f" Rows without audio: {without_audio}." if without_audio else ""
    typer.echo(f"\nScored {len(examples)} clips with {name}.{skipped}")
    if name == "probe":
        typer.echo("On clips that its heads were fitted on, this checks the installation, not the accuracy.")
    typer.echo(verdict)
    if not passed:
        raise typer.Exit(1)
