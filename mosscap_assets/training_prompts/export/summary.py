"""What the export's settings did, in plain sentences, for the end of a run and the data card."""

from collections.abc import Iterator

import duckdb

from mosscap_assets.training_prompts.contract import unsupported_note
from mosscap_assets.training_prompts.export.choices import CHOSEN
from mosscap_assets.training_prompts.export.settings import ExportSettings
from mosscap_resources.text.formatting import counted, format_hours
from mosscap_resources.text.languages import language_name

NAMES_SHOWN = 8
SPEAKER = "coalesce(name, source || ' ' || label)"
"""A speaker as a reader would know them."""
KEPT_CLIPS = f"{CHOSEN} WHERE left_out IS NULL"
SECONDS = "sum(duration_s::DECIMAL)"
"""A sum of decimals is exact, so it does not depend on the order of the rows."""

_HELD_AS = {
    "speakers": "whole speakers",
    "recordings": "whole recordings of speakers who may be in training too",
    "clips": "clips of recordings that are in training too",
}
_LEFT_OUT = f"SELECT left_out, count(*), {SECONDS} FROM {CHOSEN} WHERE left_out IS NOT NULL GROUP BY 1"
_LANGUAGES = f"SELECT language_code, count(*), sum(variants) FROM {KEPT_CLIPS} GROUP BY 1 ORDER BY 1"
_HELD = f"""
SELECT held_as, count(*), {SECONDS}, list_sort(list(DISTINCT if(held_as = 'speakers', {SPEAKER}, source)))
FROM {CHOSEN} WHERE held_as IS NOT NULL AND language_code = ? GROUP BY 1 ORDER BY 1
"""
_HAS_BOTH_KINDS = f"SELECT count(name) NOT IN (0, count(*)) FROM {KEPT_CLIPS} AND language_code = ?"
_TOTALS = f"""
SELECT sum(variants), sum(variants - usual_rows), coalesce(sum(list_count(ref_audio)), 0),
       count(DISTINCT (recording_id, label)) FILTER (short_db > 0)
FROM {KEPT_CLIPS}
"""


def example_rows(connection: duckdb.DuckDBPyConnection, count: int) -> list[tuple[str, str]]:
    """The instruction and text of short rows with emotions, bursts and markup, which show most."""
    return connection.sql(f"""
        SELECT coalesce(instruction, '(none)'), text FROM training_prompts
        ORDER BY least(len(list_filter(concepts, lambda c: c ~ '([A-Z][a-z]|burst|shout|whis).*')), 2) DESC,
                 contains(text, '(')::INT + contains(text, '[pause')::INT DESC, length(text) // 160, id
        LIMIT {count}
    """).fetchall()


def export_summary(connection: duckdb.DuckDBPyConnection, settings: ExportSettings) -> Iterator[str]:
    if not (languages := connection.sql(_LANGUAGES).fetchall()):
        return
    left_out = {setting: rest for setting, *rest in connection.sql(_LEFT_OUT).fetchall()}
    for key in filter(lambda key: getattr(settings, key), ("where", "max_speaker_hours")):
        clips, seconds = left_out.get(f"export.{key}", (0, 0))
        yield f"Left out by export.{key}: {counted(clips, 'clip')}, {format_hours(seconds)}."
    for code, clips, _ in languages if settings.validation_share else ():
        yield from _validation(connection, code, clips)
    rows, added, cloning, too_quiet = connection.sql(_TOTALS).fetchall()[0]
    if settings.rare_emotion_factor > 1:
        yield f"Added for rare emotions: {counted(added, 'row')}."
    if settings.reference_share:
        why = " A row needs another clip that is surely its speaker's, on its side of the split."
        why += " The script notation takes only clips of 5 to 15 s." * (settings.notation == "script")
        too_few = cloning < 0.9 * settings.reference_share * rows
        yield f"Rows with a ref_audio: {cloning:,} of {rows:,}." + why * too_few
    if too_quiet:
        voices = counted(too_quiet, "voice")
        yield f"Left below {settings.level_lufs:g} LUFS, to make room for their loudest clips: {voices}."
    if note := unsupported_note({language_name(code): rows for code, _, rows in languages}):
        yield note


def _validation(connection: duckdb.DuckDBPyConnection, code: str, total: int) -> Iterator[str]:
    held, start = connection.sql(_HELD, params=[code]).fetchall(), f"Held out in {language_name(code)}:"
    if not held:
        yield f"{start} nothing, as it has too few speakers or clips to split."
    for held_as, clips, seconds, names in held:
        more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
        yield (
            f"{start} {clips:,} of {counted(total, 'clip')}, {format_hours(seconds)}. "
            f"They are {_HELD_AS[held_as]}: {', '.join(names[:NAMES_SHOWN])}{more}."
        )
        if held_as == "speakers" and connection.sql(_HAS_BOTH_KINDS, params=[code]).fetchall()[0][0]:
            yield "Detected voices are not compared with named speakers, so one person can be on both sides."
