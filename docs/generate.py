"""Writes docs/reference from the code. `make docs` runs this, and a test checks that it has been run."""

import inspect
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

from mosscap_assets.captioning.settings import CaptionSettings
from mosscap_assets.cli.main import app
from mosscap_assets.project import Project
from mosscap_assets.settings import settings_file
from mosscap_assets.stages.graph import GRAPH
from mosscap_resources.config.settings_file import as_toml
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.catalog import DIMENSIONS, EMOTIONS, RANGES, SCORE_LABELS, SCORES
from mosscap_resources.sources.formats.columns import FIELD_NAMES
from mosscap_resources.store.database import query_summaries
from mosscap_resources.text.formatting import markdown_table

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- Generated from the code by `make docs`. Do not edit. -->"
BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "over",
    "maximum": "at most",
    "exclusiveMaximum": "under",
}


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return markdown_table(columns, ([cell.replace("|", r"\|") for cell in row] for row in rows))


def listed(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "These are the tables of a project's `mosscap.toml`. Edit the file, or change a value with "
        "`mosscap run --set table.key=value`. See also [what a change "
        "redoes](../projects.md#what-a-change-redoes)."
    )
    for name, section in settings_file().model():
        fields, rows = section.model_json_schema()["properties"], []
        for key, value in section.model_dump(mode="json").items():
            rows.append(
                (f"`{name}.{key}`", f"`{as_toml(value)}`", allowed(fields[key]), fields[key]["description"])
            )
        yield from (f"## {name}", section.__doc__.splitlines()[0])
        yield table(("Setting", "Default", "Allowed", "Meaning"), rows)


def allowed(field: dict[str, Any]) -> str:
    limits = (f"{words} {field[bound]:g}" for bound, words in BOUNDS.items() if bound in field)
    return listed(field.get("enum", ())) or ", ".join(limits)


def commands() -> Iterator[str]:
    yield from (
        "# Commands",
        "`mosscap COMMAND --help` prints the same. `mosscap --version` prints the release.",
    )
    yield from subcommands("mosscap", typer.main.get_command(app))


def subcommands(path: str, group: Any) -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from subcommands(f"{path} {name}", command)
        else:
            yield from (f"## {path} {name}", inspect.cleandoc(command.help))
            yield table(("Argument", "Default", "Meaning"), map(parameter, command.params))


def parameter(each: Any) -> tuple[str, str, str]:
    if each.param_type_name == "argument":
        name = each.metavar or each.name.upper() + "..." * (each.nargs < 0)
    else:
        name = ", ".join(each.opts) + ("" if each.is_flag else f" {each.metavar or each.name.upper()}")
    default = (
        "" if each.default is None or each.default is False or each.default == "" else f"`{each.default}`"
    )
    return f"`{name}`", "required" if each.required else default, each.help or ""


def views() -> Iterator[str]:
    yield from ("# Views", "[Query the results](../sql.md) explains how to use them.")
    described = re.findall(r"(?m)^-- (.+)\nCREATE OR REPLACE VIEW (\w+)", GRAPH.views)
    with tempfile.TemporaryDirectory() as folder:
        GRAPH.set_up(Project.open(Path(folder)))
        with GRAPH.connect(Path(folder)) as connection:
            for description, name in described:
                columns = connection.view(name).columns
                others = [each for each in columns if each not in SCORES and not each.startswith("log_odds")]
                scores = ", and the [scores](#scores)" * (len(others) < len(columns))
                yield from (f"## {name}", description, f"Columns: {listed(others)}{scores}.")
    queries = ((f"`{name}`", summary) for name, summary in query_summaries().items())
    yield from ("## Named queries", table(("Query", "Shows"), queries))
    scales = (*DIMENSIONS, "genuineness", "blend")
    yield from ("## Scores", f"The emotions run from 0 to about 4: {listed(EMOTIONS)}.")
    yield table(
        ("Score", "Meaning", "Range"),
        (
            (f"`{each}`", SCORE_LABELS.get(each, each), "{:g} to {:g}".format(*RANGES[each]))
            for each in scales
        ),
    )


def rejections() -> Iterator[str]:
    yield from ("# Rejection reasons", "[Find out what was rejected](../rejections.md) has the limits.")
    rows = (
        (f"`{each}`", each.description.format(captions=CaptionSettings())) for each in sorted(RejectionReason)
    )
    yield table(("Reason", "The input or sentence is rejected because"), rows)


def columns() -> Iterator[str]:
    yield "# Column names"
    yield (
        "The names that each field of a [manifest](../inputs.md#manifests) may have. Letter case, spaces and "
        "underscores are ignored. If a row has several names of one field, the first in this list is used."
    )
    yield table(
        ("Field", "Names"), ((f"`{field}`", listed(names.split())) for field, names in FIELD_NAMES.items())
    )


def pages() -> dict[Path, str]:
    writers = (settings, commands, views, rejections, columns)
    return {FOLDER / f"{write.__name__}.md": "\n\n".join([NOTICE, *write()]) + "\n" for write in writers}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
