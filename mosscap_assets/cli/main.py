"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import argparse
import atexit
import gc
import sys
from pathlib import Path
from typing import Annotated

import typer

from mosscap_assets.cli import evaluate
from mosscap_assets.cli.failures import machine_cause, refuse_low_cap
from mosscap_assets.cli.options import DEFAULT_PROJECT
from mosscap_assets.cli.pipeline import clean, plan, run, save_baseline, update_lexicon
from mosscap_assets.cli.queries import explain, sql
from mosscap_assets.cli.row_files import caption, check
from mosscap_assets.cli.scorers import fit, verify
from mosscap_assets.cli.servers import review, ui
from mosscap_resources.errors import MosscapError

INTERRUPTED = 130
"""The status that Typer exits with after Ctrl-C."""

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
app.add_typer(evaluate.app, name="evaluate")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"mosscap {version('mosscap')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    refuse_low_cap()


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
        atexit.unregister(gc.freeze)  # or libraries warn of the objects that the error still holds
        sys.exit(f"mosscap: {error}")
    except SystemExit as exit:
        if exit.code == INTERRUPTED:
            atexit.unregister(gc.freeze)
            print("mosscap: stopped. Finished work is kept; run again to resume.", file=sys.stderr)
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        if cause := machine_cause(error, _project_folder()):
            sys.exit(f"mosscap: {cause}. Finished work is kept.")
        raise


def _project_folder() -> Path:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("-p", "--project", type=Path, default=DEFAULT_PROJECT)
    return parser.parse_known_args()[0].project
