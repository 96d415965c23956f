"""The commands that read a JSONL file and need no project: caption and check."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli.options import ProjectOption, SetOption


def caption(
    scores: Annotated[Path, typer.Argument(metavar="SCORES.jsonl", help="One clip's scores on each line.")],
    baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A saved baseline, or LAION's baseline_stats.json.")
    ] = None,
    save_baseline: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the baseline that was used to a new file.")
    ] = None,
    project: ProjectOption = None,
    overrides: SetOption = None,
) -> None:
    """Caption a file of scores, with no audio and no model.

    Each line is one clip, such as `{"id": "a", "language": "en", "voicenet": {"TEMP": 4.6}, "emotions":
    {"Fear": 1.2}, "genuineness": 3.0}`. Scores may also stand beside the id, and a missing one is unknown.
    `domain`, `speaker`, `gender`, `age`, `scene`, `persona` and `burst` are optional. Each line that is
    printed has `id`, `caption`, `instruction`, `phrases`, `burst` and `emotions`.

    The baseline must come from the same scorer as the scores. Without --baseline, that of scoring.scorer is
    used (LAION's, for `probe`), unless baseline.source computes one from the file. -p uses a project's
    lexicon and settings.
    """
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
    """Check that MOSS-TTS's trainer will read a file of rows correctly.

    Each problem is printed with its line, and the exit status is 1 if there is one. The audio must be
    readable, and `tokens` and `${token:N}` must equal floor(seconds x 12.5). A reference may not be the row's
    own audio, another speaker's or the other split's.

    No field may be empty, be padded with white space, or hold `<|...|>` or `<user_inst>`. The instruction may
    hold no slot name such as `{text}`, and `language` must be a full English name. `text` must follow the
    caption grammar. A script must have the words of `text`, and add up to the audio's length.
    """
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
