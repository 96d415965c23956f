"""What `mosscap plan` and `mosscap run` say about supplied emotions and captions, and about the pattern."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

import duckdb
import polars as pl

from mosscap_assets.captioning.labels.reader import NEUTRAL
from mosscap_assets.captioning.labels.supplied import is_transcript
from mosscap_assets.captioning.lexicon import concept_of
from mosscap_assets.project import Project
from mosscap_resources.sources.path_pattern import PathPattern
from mosscap_resources.text.formatting import counted

VALUES_SHOWN, VALUE_LENGTH = 12, 40
_CAPTIONS = """
SELECT supplied_caption, string_agg(a.text, ' ' ORDER BY start_s)
FROM raw_audio JOIN alignments a USING (recording_id) WHERE supplied_caption NOTNULL GROUP BY recording_id, 1
"""
_ORIGINS = "SELECT origin, count(*) FROM captions GROUP BY 1 ORDER BY 2 DESC, 1"


def label_lines(project: Project, recordings: pl.DataFrame) -> Iterator[str]:
    """What each supplied value was taken to mean. Corrections' labels are only named if they are unknown."""
    reader = project.label_reader
    emotions, intensities = (
        Counter(recordings[f"supplied_{name}"].drop_nulls()) for name in ("emotion", "intensity")
    )
    meanings = {value: slots for value in emotions if (slots := reader.slots(value)) is not None}
    understood = [
        f"{_short(value)} as {' and '.join(map(concept_of, meanings[value])) or NEUTRAL} ({count:,})"
        for value, count in _commonest(emotions)
        if value in meanings
    ]
    if understood:
        yield f"  Read: {_some(understood)}"
    emotions.update(c.emotion for c in project.corrections.sentences if c.emotion)
    advice = "or add it to [styles] in lexicon.toml"
    yield from _unknown("emotions", emotions, reader.emotion_problem, "angry", f", {advice}")
    yield from _unknown("intensities", intensities, reader.intensity_problem, "high", "")


def _unknown(
    key: str, values: Counter[str], problem_of: Callable[[str], str | None], example: str, more: str
) -> Iterator[str]:
    problems = (
        (value, count, problem) for value, count in _commonest(values) if (problem := problem_of(value))
    )
    if not (first := list(islice(problems, VALUES_SHOWN + 1))):
        return
    yield f"These {key} are not understood, so they are not used:"
    yield from (f"  {_short(value)} ({count:,}): {problem}" for value, count, problem in first[:VALUES_SHOWN])
    yield from ["  ...and more."] * len(first[VALUES_SHOWN:])
    setting = f'labels.{key}={{ "VALUE" = "{example}" }}'
    yield f"""  Map each with --set '{setting}'{more}. Mapped to "", it is ignored."""


def pattern_lines(project: Project, recordings: pl.DataFrame) -> Iterator[str]:
    if not (pattern := project.settings.inputs.pattern):
        return
    matches = [*filter(None, map(PathPattern(pattern).fields, recordings["source"]))]
    values = defaultdict[str, Counter[str]](Counter)
    for field, value in (item for match in matches for item in match.items()):
        values[field][value] += 1
    yield f"Pattern:  matches {len(matches):,} of {counted(recordings.height, 'path')}"
    for field, counts in values.items():
        yield f"  {field}: {_some([f'{_short(value)} ({count:,})' for value, count in _commonest(counts)])}"


def caption_lines(project: Project, connection: duckdb.DuckDBPyConnection) -> Iterator[str]:
    origins = dict(connection.sql(_ORIGINS).fetchall())
    if origins.keys() - {"scorer", None}:
        words = {"scorer": "from the scorer"}
        yield "Captions: " + ", ".join(
            f"{n:,} {words.get(name, name)}" for name, n in origins.items() if name
        )
    rows = connection.sql(_CAPTIONS).fetchall()
    if count := sum(is_transcript(caption, spoken or "", project.lexicon) for caption, spoken in rows):
        yield (
            f"Supplied captions that only repeat the spoken words, and so are not directions: {count:,}. "
            "To use them as transcripts, name the column `text`."
        )


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))


def _short(value: str) -> str:
    return repr(value[:VALUE_LENGTH] + "..." * (len(value) > VALUE_LENGTH))


def _some(items: list[str]) -> str:
    more = len(items) - VALUES_SHOWN
    return ", ".join(items[:VALUES_SHOWN]) + f" and {more:,} more" * (more > 0)
