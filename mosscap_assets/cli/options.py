"""Options that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mosscap_resources.system.progress import progress_bar

DEFAULT_PROJECT = Path("project")

ProjectOption = Annotated[
    Path | None, typer.Option("--project", "-p", metavar="DIR", help="The project folder.")
]
FolderOption = Annotated[Path, typer.Option("--project", "-p", metavar="DIR", help="The project folder.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="TABLE.KEY=VALUE", help="Change a setting. Repeatable.")
]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option(
        "--only",
        metavar="LANGUAGE",
        help="Process only this language. The others keep their rows. Repeatable.",
    ),
]


def confirm_upgrade() -> None:
    """Only a terminal is asked, so that scripts go on."""
    if sys.stdin and sys.stdin.isatty():
        with progress_bar(""):
            typer.confirm("Upgrade it?", abort=True, err=True)
