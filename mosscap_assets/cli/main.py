"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import sys

import typer

from mosscap_assets.cli.pipeline import clean, plan, run, save_baseline, update_lexicon
from mosscap_assets.cli.queries import explain, sql
from mosscap_assets.cli.row_files import caption, check
from mosscap_assets.cli.scorers import fit, verify
from mosscap_assets.cli.servers import review, ui
from mosscap_resources.errors import MosscapError

app = typer.Typer(
    help="Turn speech recordings into captioned MOSS-TTS training rows.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    run,
    plan,
    review,
    explain,
    ui,
    sql,
    check,
    caption,
    fit,
    verify,
    save_baseline,
    update_lexicon,
    clean,
):
    app.command()(command)


def main() -> None:
    # Transcripts come in every script, whatever the locale.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    # By default the collector would go through all that was imported again and again, and once more at exit.
    gc.set_threshold(50_000, 20, 100)
    atexit.register(gc.freeze)
    # A model's thread needs the interpreter between its steps, and would wait 5 ms for it each time.
    sys.setswitchinterval(0.0005)
    try:
        app()
    except MosscapError as error:
        sys.exit(f"mosscap: {error}")
    except OSError as error:  # a full disk or a read-only folder, for example
        sys.exit(f"mosscap: {error}. Finished work is kept.")
