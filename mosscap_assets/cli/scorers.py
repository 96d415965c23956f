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
            help=f"Clips with known scores, or a folder that holds {SCORES_FILE}.",
        ),
    ],
    project: ProjectOption = None,
    overrides: SetOption = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Score only the first N clips.")
    ] = None,
) -> None:
    """Check a scorer against audio whose scores are known.

    The file has the format of `fit`'s targets, with LAION's scores. The agreement on each score is printed,
    and the exit status is 1 if it is too low. `probe` needs a correlation of 0.6. `ears` needs 0.3 for three
    quarters of the scores. `laion` needs 0.8, and a mean error within 6% of the score's range.
    """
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
        typer.Option(
            metavar="NAME", help="Leave out this set, speaker or file. Repeatable; takes `*` and `?`."
        ),
    ] = None,
    max_sentences: Annotated[
        int, typer.Option(min=1, metavar="N", help="Take at most this many of the project's sentences.")
    ] = 50_000,
    cache: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Lets an interrupted fit resume; delete it afterwards. Default: fit-cache/ beside --out.",
        ),
    ] = None,
    note: Annotated[str, typer.Option(help="Stored in the heads file, for credit and licences.")] = "",
    overrides: SetOption = None,
) -> None:
    """Learn a project's emotions and styles from a few labels, or fit heads for the probe scorer.

    With -p on a project that `probe` scored, it learns from your labels and corrections, and reports each
    class's precision and recall. With -p on one that `ears` or `laion` scored, or with target files, it fits
    new heads. Keep heads.safetensors and heads.baseline.json together. They replace the shipped heads. Heads
    fitted to a project take gender and whispers from GEND and S_WHIS, and estimate no age.

    A target file has one clip on each line. Give `audio`, as a path from the file, or an `id` with
    audio/ID.mp3 (or any format) beside it. Give the `speaker`, since folds are by speaker, and a `set` for
    each corpus or studio. `voicenet`, `emotions`, `genuineness` and `blend` hold LAION's scores; fewer than
    40 `emotions` are read as the most salient ones. `gender` is male or female. `age` is in years, or a
    decade such as twenties; a row without one counts as an adult's.

    `emotion` is what was acted, and `votes` what listeners heard: anger, disgust, fear, happiness, sadness or
    neutral. Any other `emotion` with ten clips becomes a class that is never written, and `unknown` teaches
    none. A row with no scores, emotion or votes counts as ordinary speech. Give each acted set some neutral
    clips, and each set of children 20 clips of women, or a head may learn the room.

    A score needs 40 clips from 5 speakers, and a label needs that many on each side. A head is kept if it
    reaches r = 0.6 or AUC = 0.9 on unseen speakers; a score also needs r = 0.4 on sentence-length pieces.
    With two or more acted sets, each is also left out in turn.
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
