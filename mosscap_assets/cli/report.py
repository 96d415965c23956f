"""What `mosscap run` prints when it ends, and `mosscap plan` about the user's labels."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import duckdb
import polars as pl

from mosscap_assets.captioning.lexicon import has_earlier_words
from mosscap_assets.cli.label_report import caption_lines, label_lines, pattern_lines
from mosscap_assets.corrections.sentences import resolve_stored
from mosscap_assets.engine.input_stage import UNEXAMINED
from mosscap_assets.project import Project
from mosscap_assets.review.overview import totals
from mosscap_assets.stages.graph import GRAPH
from mosscap_assets.training_prompts.export.summary import example_rows, export_summary
from mosscap_assets.training_prompts.export.write import card_note
from mosscap_resources.sources.result import UNUSED_FILE, UnusedLabel, load_unused
from mosscap_resources.store.database import named_queries
from mosscap_resources.text.formatting import counted, format_hours

PROMPTS_SHOWN = 3
NAMES_SHOWN = 20
FILES_SHOWN = 3
# For each label, where it comes from when the user gave none.
FOUND_BY = {"text": "transcribed", "speaker": "detected, or named in the text", "language": "detected"}
LABELS = "SELECT source, COLUMNS('_from$'), supplied_emotion, supplied_intensity FROM raw_audio"
EMOTION_COUNTS = """
SELECT count(*) FILTER (is_written), count(*) FILTER (is_written AND decision = 'capped'),
       count(*) FILTER (NOT is_written AND decision = 'dropped'),
       count(*) FILTER (NOT is_written AND decision <> 'dropped')
FROM (
    SELECT decision, list_contains(concepts, emotion) AS is_written
    FROM gated_emotions JOIN stored_captions USING (sentence_id)
    WHERE rejected IS NULL AND coalesce(origin, 'scorer') = 'scorer'
)
"""
NOTED = """
SELECT source, reason || coalesce(': ' || detail, '') FROM rejections WHERE sentence_id IS NULL
UNION ALL SELECT source, 'truncated: kept up to the break' FROM raw_audio WHERE truncated
UNION ALL SELECT source, 'no sentence kept: ' || string_agg(DISTINCT rejected, ', ' ORDER BY rejected)
    FROM sentences GROUP BY source HAVING count(rejected) = count(*)
ORDER BY ALL
"""


def print_report(project: Project, worked: bool, has_export: bool) -> None:
    with GRAPH.connect(project.folder) as connection:
        total = totals(connection)
        if not worked:
            print("Nothing to do: everything is up to date.")
        for instruction, text in example_rows(connection, PROMPTS_SHOWN) if worked else []:
            print(f"\ninstruction: {instruction}\ntext:        {text}")
        print(f"\nIn:       {format_hours(total.seconds_in)} in {counted(total.inputs, 'input')}")
        print(
            f"Kept:     {format_hours(total.seconds_kept)} in {counted(total.clips, 'clip')}, "
            f"{counted(total.sentences_kept, 'sentence')}"
        )
        _print_labels(project, connection.sql(LABELS).pl())
        _print_emotions(connection)
        for line in caption_lines(project, connection):
            print(line)
        _print_rejections(connection)
        for correction in resolve_stored(connection, project.corrections).lost:
            print(f"Correction not applied, no longer matching: {correction.sentence_id} {correction.was!r}")
        if not has_export:
            return
        summary = list(export_summary(connection, project.settings.export))
    print(f"Export:   {project.export_folder / 'train.jsonl'} ({counted(total.rows, 'row')} in all)")
    for line in (*summary, *card_note(project.export_folder)):
        print(f"  {line}")
    if has_earlier_words(project.folder):
        print("The default lexicon has new words. `mosscap update-lexicon` adopts them and keeps your edits.")


def print_sources(project: Project, scanned: pl.DataFrame) -> None:
    """What the inputs give before anything is heard."""
    is_usable = pl.col("rejected").fill_null(UNEXAMINED) == UNEXAMINED
    _print_labels(project, scanned.filter(is_usable))
    note = pl.concat_str("rejected", "detail", separator=": ", ignore_nulls=True)
    _print_noted(
        "Inputs rejected:", scanned.filter(~is_usable).select("source", note).head(NAMES_SHOWN + 1).rows()
    )


def _print_labels(project: Project, recordings: pl.DataFrame) -> None:
    for label, otherwise in FOUND_BY.items():
        counts = dict(recordings[f"{label}_from"].value_counts().rows())
        rest = [f"{counts.pop(None):,} {otherwise}"] if None in counts else []
        print(f"{label.capitalize() + ':':<9} {_short('; '.join([*_by_origin(counts), *rest])) or 'none'}")
    if counts := dict(recordings["labels_from"].drop_nulls().value_counts().rows()):
        print(f"Labels:   {_short('; '.join(_by_origin(counts)))}")
    for line in (*label_lines(project, recordings), *pattern_lines(project, recordings)):
        print(line)
    lines = list(map(_short, _unused_lines(load_unused(project.store.folder))))
    if lines:
        print("Not used:", *lines[:NAMES_SHOWN], sep="\n  ")
    if len(lines) > NAMES_SHOWN or any(line.startswith("...") for line in lines):
        print(f"  The whole list is in {project.store.folder / UNUSED_FILE}")


def _short(line: str) -> str:
    """Paths from the working folder."""
    return re.sub(rf"(?<!\S){re.escape(str(Path.cwd()))}/", "", line)


def _by_origin(counts: dict[str, int]) -> Iterator[str]:
    """Files are named while there are few of their kind."""
    files = Counter(Path(origin).suffix.lower() for origin in counts)
    totals = Counter[str]()
    for origin, count in sorted(counts.items()):
        kind = Path(origin).suffix.lower()
        totals[f"{files[kind]:,} {kind} files" if kind and files[kind] > FILES_SHOWN else origin] += count
    return (f"{count:,} from {origin}" for origin, count in totals.most_common())


def _unused_lines(unused: list[UnusedLabel]) -> Iterator[str]:
    """Every kind of cause gets a line before any gets many."""
    by_cause: dict[str, list[UnusedLabel]] = {}
    for each in unused:
        by_cause.setdefault(re.sub(r"(?<=line )\d+", "", each.cause), []).append(each)
    most = NAMES_SHOWN if len(unused) <= NAMES_SHOWN else FILES_SHOWN
    for alike in sorted(by_cause.values(), key=len, reverse=True):
        yield from (f"{source}: {why}" for source, why in alike[:most])
        if len(alike) > most:
            yield f"...and {len(alike) - most:,} more like that"


def _print_noted(heading: str, noted: list[tuple[str, str]]) -> None:
    if noted:
        print(heading)
    for source, note in noted[:NAMES_SHOWN]:
        print(f"  {source} ({note})")
    if len(noted) > NAMES_SHOWN:
        print("  ...and more. After a run, the view `rejections` has them all.")


def _print_emotions(connection: duckdb.DuckDBPyConnection) -> None:
    written, capped, dropped, unsaid = connection.sql(EMOTION_COUNTS).fetchall()[0]
    line = f"Emotions: {written:,} written from the scorer ({capped:,} of them capped), "
    line += f"{dropped:,} dropped by the gate"
    print(line + f", {unsaid:,} contradicted, outranked or corrected" * bool(unsaid))


def _print_rejections(connection: duckdb.DuckDBPyConnection) -> None:
    reasons = connection.sql(named_queries()["rejected"]).fetchall()
    print("Rejected:" + ("" if reasons else " nothing"))
    for _, reason, inputs, sentences, _ in reasons:
        counts = [
            counted(count, noun) for count, noun in ((inputs, "input"), (sentences, "sentence")) if count
        ]
        print(f"  {reason}: {' and '.join(counts)}")
    _print_noted("Inputs rejected or truncated:", connection.sql(NOTED).limit(NAMES_SHOWN + 1).fetchall())
