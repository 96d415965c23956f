"""The data card: export/README.md, as the Hugging Face Hub reads it."""

from collections.abc import Iterable, Sequence

import duckdb
import yaml

from mosscap_assets.corrections.audit import AuditResult
from mosscap_assets.training_prompts.export.layout import LISTINGS
from mosscap_assets.training_prompts.export.provenance import Provenance
from mosscap_assets.training_prompts.export.settings import ExportSettings
from mosscap_assets.training_prompts.export.summary import (
    KEPT_CLIPS,
    SECONDS,
    SPEAKER,
    example_rows,
    export_summary,
)
from mosscap_resources.store.database import named_queries
from mosscap_resources.text.formatting import counted, escape_markdown, format_hours, markdown_table
from mosscap_resources.text.languages import language_name

CARD, FALLBACK_CARD = "README.md", "README.mosscap.md"
LANGUAGES_SHOWN, SPEAKERS_SHOWN = 8, 100
LEARNABLE_CLIPS = 50

_SIZES = f"count(*), sum(variants), {SECONDS} AS seconds"
_LANGUAGES = f"SELECT language_code, split, {_SIZES} FROM {KEPT_CLIPS} GROUP BY 1, 2 ORDER BY 1, 2"
_SPEAKERS = f"""
SELECT min({SPEAKER}), language_code, {_SIZES} FROM {KEPT_CLIPS}
GROUP BY speaker, 2 ORDER BY seconds DESC, speaker, 2
"""
_PHRASES = """
WITH trained AS (
    SELECT clip_id, caption_phrases, instruction_phrases FROM stored_training_prompts
    SEMI JOIN (FROM training_prompts WHERE split = 'train') USING (id)
)
SELECT phrase, count(*) FILTER (inline), count(*) FILTER (NOT inline), count(DISTINCT clip_id) AS clips FROM (
    SELECT clip_id, unnest(caption_phrases) AS phrase, true AS inline FROM trained
    UNION ALL SELECT clip_id, unnest(instruction_phrases), false FROM trained
) GROUP BY phrase ORDER BY clips DESC, phrase
"""
_BY_ORIGIN = f"""
SELECT coalesce(origin, 'scorer'), count(*) FROM stored_captions
SEMI JOIN (FROM {KEPT_CLIPS}) USING (clip_id) GROUP BY 1 ORDER BY 2 DESC, 1
"""
_ORIGINS = {
    "supplied": "Supplied with the recordings",
    "corrected": "Corrected or labelled in review",
    "learnt": "Learnt from those labels by a model",
    "scorer": "From the scorer alone",
}
_PHRASE_COLUMNS = ("Phrase", "Times in captions", "Times in instructions", "Clips")
_NOTATIONS = {
    "inline": "`text` holds the words with their `(captions)` and `[pause 0.8s]` marks",
    "script": "`text` holds the bare words, and `instruction` LAION's timed GENERAL/SCRIPT notation",
    "sft3": "`instruction` holds LAION's timed GENERAL/SCRIPT notation, and `text` repeats its script",
}


def data_card(
    connection: duckdb.DuckDBPyConnection,
    settings: ExportSettings,
    provenance: Provenance,
    audit: list[AuditResult],
) -> str:
    sizes = connection.sql(_LANGUAGES).fetchall()
    clips, rows, seconds = _totals(sizes)
    codes, splits = (sorted({size[column] for size in sizes}) for column in (0, 1))
    behind = [language_name(code) for code in provenance.behind if code in codes]
    by_language = [(language_name(code), *rest) for code, *rest in sizes]
    tables = {table: ", ".join(map(" = ".join, own.items())) for table, own in provenance.settings.items()}
    hours = _table_with_length(("Language", "Split", "Clips", "Rows"), by_language)
    origins = connection.sql(_BY_ORIGIN).fetchall()
    blocks = [
        f"---\n{_header(codes, splits, settings)}---",
        "# Captioned speech for MOSS-TTS",
        f"{format_hours(seconds)} of speech in {counted(clips, 'clip')} and {counted(rows, 'row')}, made "
        f"with mosscap {provenance.version} for fine-tuning MOSS-TTS.",
        "**The captions and instructions are model-labelled**, as are the transcripts and speakers, wherever "
        "none were supplied. They were not checked one by one, and some will be wrong.",
        f"The recordings' licence is {escape_markdown(settings.license)}."
        + (f" Credit for the recordings: {escape_markdown(settings.credit)}" if settings.credit else "")
        + " The models that labelled them have licences of their own, which are listed below.",
        _table(("instruction", "text"), example_rows(connection, 1)),
        f"In a row, {_NOTATIONS[settings.notation]}. `speaker`, `source`, `start_s`, `end_s` and "
        "`recording_id` say where its `audio` came from, and `concepts` what its directions mean. "
        "`datasets.load_dataset` opens this folder, with `datasets[audio]` installed. MOSS-TTS's trainer "
        "reads `train.jsonl`.",
        "## Size",
        _folded("Hours by language", hours) if len(by_language) > LANGUAGES_SHOWN else hours,
        "\n".join(f"- {escape_markdown(line)}" for line in export_summary(connection, settings)),
        "## Where the captions came from",
        _table(("Emotion or caption", "Sentences"), ((_ORIGINS[name], n) for name, n in origins)),
        *_audit(audit),
        "## Models and their licences",
        _table(("Used for", "Model", "Licence", "Credit"), provenance.credits),
        "## Details",
        f"The rows in {', '.join(behind)} were made with earlier settings." if behind else "",
        _folded("Hours by speaker", *_speakers(connection)),
        *_phrases(connection),
        _folded("Rejected speech", *_rejections(connection)),
        _folded("Settings", _table(("Table", "Values"), tables.items())),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _header(codes: list[str], splits: list[str], settings: ExportSettings) -> str:
    def files(split: str) -> list[str]:
        return [f"parquet/{split}-*.parquet"] if settings.parquet else [LISTINGS[split], "clips/*/*.flac"]

    data_files = [{"split": split, "path": files(split)} for split in splits]
    header = {
        "license": settings.license,
        "language": codes,
        "task_categories": ["text-to-speech"],
        "annotations_creators": ["machine-generated"],
        "tags": ["audio", "moss-tts", "mosscap"],
        "configs": [{"config_name": "default", "data_files": data_files}],
    }
    return str(yaml.safe_dump(header, sort_keys=False))


def _speakers(connection: duckdb.DuckDBPyConnection) -> list[str]:
    speakers = connection.sql(_SPEAKERS).fetchall()
    rows = [(name, language_name(code), *rest) for name, code, *rest in speakers[:SPEAKERS_SHOWN]]
    if others := speakers[SPEAKERS_SHOWN:]:
        rows.append((f"{len(others):,} more", "", *_totals(others)))
    return [
        "A voice that has no name is listed once for each recording.",
        _table_with_length(("Speaker", "Language", "Clips", "Rows"), rows),
    ]


def _totals(rows: Sequence[tuple]) -> list:
    """Sums the clips, rows and seconds in the last three columns."""
    return [sum(row[column] for row in rows) for column in (-3, -2, -1)]


def _audit(figures: list[AuditResult]) -> list[str]:
    if not figures:
        return ["## Blind audit", "No listener has checked the captions on this corpus in a blind test."]
    return [
        "## Blind audit",
        "A listener heard a random sample, and chose between our phrase and a decoy without knowing which "
        "was which. An unsure answer counts half, so guessing gives 50%.",
        _table(
            ("Kind of phrase", "Judged", "Chose ours", "Unsure", "Share", "95% interval"),
            ((*counts, f"{share:.0%}", f"{low:.0%} to {high:.0%}") for *counts, share, low, high in figures),
        ),
    ]


def _phrases(connection: duckdb.DuckDBPyConnection) -> list[str]:
    phrases = connection.sql(_PHRASES).fetchall()
    common = [row for row in phrases if row[-1] >= LEARNABLE_CLIPS]
    rare = [f"{escape_markdown(phrase)} ({clips})" for phrase, *_, clips in phrases[len(common) :]]
    return [
        _folded(
            f"Phrases in {LEARNABLE_CLIPS} training clips or more: {len(common):,}",
            _table(_PHRASE_COLUMNS, common),
        ),
        _folded(
            f"Phrases that are probably too rare to be learnt: {len(rare):,}",
            f"Each has its number of clips. {LEARNABLE_CLIPS} is a rule of thumb, not a measurement.",
            ", ".join(rare) or "None.",
        ),
    ]


def _rejections(connection: duckdb.DuckDBPyConnection) -> list[str]:
    """Reasons only: a rejection's detail can name a folder."""
    rows = connection.sql(named_queries()["rejected"]).fetchall()
    lead = (
        "What did not become a clip. mosscap's manual explains each reason, in docs/reference/rejections.md."
    )
    return [lead, _table_with_length(("Stage", "Reason", "Inputs", "Sentences"), rows)]


def _folded(title: str, *blocks: str) -> str:
    return "\n\n".join([f"<details><summary>{title}</summary>", *blocks, "</details>"])


def _table_with_length(columns: Sequence[str], rows: Iterable[tuple]) -> str:
    """Each row ends with one more cell than `columns` names, which holds seconds."""
    return _table((*columns, "Length"), ((*cells, format_hours(seconds)) for *cells, seconds in rows))


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [
        [f"{cell:,}" if isinstance(cell, int) else escape_markdown(str(cell)) for cell in row] for row in rows
    ]
    return markdown_table(columns, cells) if cells else "None."
