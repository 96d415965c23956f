"""Where each clip came from and who speaks in it, in words that give away none of the user's folders."""

import re
from collections.abc import Sequence
from functools import cache
from os.path import abspath
from pathlib import Path

import duckdb
import numpy as np
import polars as pl

from mosscap_assets.alignment.speakers import DETECTED_SPEAKER
from mosscap_resources.diarization.linking import link_speakers
from mosscap_resources.sources.formats.file_types import FileType, file_type
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.system.files import local_path, printable_path

NUMBERED_SPEAKER = r"(?i)^((speaker|spk|spkr)[ _-]?)?(\d+|[a-z])$"
"""What diarisers call somebody else in every file."""
SHARED_MARGIN_S = 0.4
"""Clips of overlapping spans can share this much silence without sharing a word."""

# What follows a file's name loses its times, and the folders that a shard's member was packed from.
_UNPUBLISHED = re.compile(r"^#([0-9]+/)?+.*[/\\]|#t=[0-9.,]*&?", re.DOTALL)
_CLIPS = """
SELECT clip_id, recording_id, language_code, speaker AS label, clip_start_s, clip_end_s, frames,
       frames / 12.5 AS duration_s, audio, emotions, corrected IS TRUE AS corrected, usual_rows, drawn_rows,
       gender, heard IS NULL AS renamed
FROM stored_training_prompts JOIN (
    SELECT clip_id, count(*) FILTER (spare IS NOT TRUE) AS usual_rows, count(*) AS drawn_rows
    FROM stored_training_prompts GROUP BY clip_id
) USING (clip_id)
LEFT JOIN (SELECT DISTINCT recording_id, speaker, true AS heard FROM stored_alignments)
    USING (recording_id, speaker)
WHERE variant = 0 ORDER BY clip_id
"""


def relative_sources(recordings: pl.DataFrame, inputs: Sequence[str]) -> pl.Series:
    """Each recording's file from its nearest input folder or manifest, or else by its name alone."""
    roots = {printable_path(str(root)) for given in inputs if (root := _root(Path(abspath(given))))}  # noqa: PTH100

    @cache
    def within_input(folder: str) -> str:
        root = next((each for each in (Path(folder), *Path(folder).parents) if str(each) in roots), folder)
        return "".join(f"{part}/" for part in Path(folder).relative_to(root).parts)

    def relative(source: str, path: str) -> str:
        file = printable_path(str(local_path(path))) if path.startswith("file:") else path
        folder, _, name = file.rpartition("/")
        part = source[len(file) :]
        return within_input(folder or "/") + name + (part and _UNPUBLISHED.sub(r"#\1", part).rstrip("#"))

    return pl.Series(
        "source", [relative(*row) for row in recordings["source", "path"].iter_rows()], pl.String
    )


def _root(given: Path) -> Path | None:
    """A folder itself, a manifest's folder, or a glob's up to its first wildcard."""
    if given.is_file():
        return given.parent if file_type(given.name) is FileType.TABLE else None
    if given.exists() or not set("*?[") & set(str(given)):
        return given
    return next(parent for parent in given.parents if parent.exists())


def described_clips(connection: duckdb.DuckDBPyConnection, recordings: pl.DataFrame) -> pl.DataFrame:
    """Returns a row per clip, sorted by id.

    `speaker` is the name in exported rows. Clips of one `voice` are certainly by one person, and clips of
    one `take` come from the same audio or a copy of it.
    """
    facts = recordings.select(
        "recording_id",
        "content_id",
        "source",
        "channel",
        offset_s=pl.col("span_start_s").fill_null(0),
        in_manifest="speaker",
        take=pl.coalesce("copy_of", "recording_id"),
    )
    label = pl.col("label")
    detected = label.str.contains(DETECTED_SPEAKER)
    # A label from an RTTM or from words may stand for somebody else in the next file.
    is_one_person = ~detected & (label.eq_missing(pl.col("in_manifest")) | pl.col("renamed"))
    is_name = is_one_person | ~(detected | label.str.contains(NUMBERED_SPEAKER))
    local = pl.format("{}/{}", pl.when(detected).then("recording_id").otherwise("content_id"), label)
    clips = connection.sql(_CLIPS).pl().join(facts, on="recording_id", maintain_order="left")
    clips = clips.with_columns(
        detected=detected,
        name=pl.when(is_name).then(label),
        speaker=pl.when(is_name).then(label).otherwise(local),
        voice=pl.format("{}/{}", "language_code", pl.when(is_one_person).then(label).otherwise(local)),
        start_s=(pl.col("offset_s") + pl.col("clip_start_s")).round(3),
        end_s=(pl.col("offset_s") + pl.col("clip_end_s")).round(3),
    )
    return clips.with_columns(take=_takes(clips))


def _takes(clips: pl.DataFrame) -> pl.Series:
    """Spans of one file that share words are copies too."""
    order = ("content_id", "channel", "start_s", "end_s")
    reached_s = pl.col("end_s").cum_max().shift().over("content_id", "channel")
    starts_anew = (pl.col("start_s") >= reached_s - SHARED_MARGIN_S).fill_null(True)
    in_time = clips.select("take", *order).sort(order).with_columns(stretch=starts_anew.cum_sum())
    shared = in_time.filter(pl.col("stretch").is_duplicated())
    groups = connected_groups(shared, "take", "stretch")
    return clips["take"].replace(dict(zip(shared["take"], groups, strict=True)))


def match_people(clips: pl.DataFrame, embeddings: pl.DataFrame) -> pl.DataFrame:
    """Adds `person`: the given label, or the cluster of a detected voice. It errs towards merging people."""
    voice = ["recording_id", "label"]
    embedded = embeddings.join(clips, on=voice, how="semi").sort(voice)
    # While only some languages have been redone, the embeddings come from two models.
    people = [pl.DataFrame(schema=text_columns(*voice, "like"))]
    for (size,), own in embedded.group_by(size=pl.col("voiceprint").list.len()):
        clusters = link_speakers(np.array(own["voiceprint"].to_list()))
        people.append(own.select(*voice, like=pl.Series([f"\0{size}-{n}" for n in clusters])))
    matched = clips.join(pl.concat(people), on=voice, how="left", maintain_order="left")
    return matched.with_columns(
        person=pl.when("detected").then(pl.coalesce("like", "speaker")).otherwise("label")
    )


def connected_groups(rows: pl.DataFrame, named_by: str, *others: str) -> pl.Series:
    """For each row, the least `named_by` among all rows that a chain of equal values leads to."""
    if rows.is_empty():  # as for most corpora's takes, which are then spared the import
        return rows[named_by]
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = rows.select(named_by, *others).unique()
    numbers = links.select(pl.all().rank("dense").cast(pl.Int64)).to_numpy()
    nodes = numbers + np.arange(numbers.shape[1]) * (links.height + 1)
    edges = np.repeat(nodes[:, 0], len(others)), nodes[:, 1:].ravel()
    graph = coo_array((np.ones(len(edges[0]), bool), edges), shape=(nodes.max(initial=0) + 1,) * 2)
    group = pl.Series(connected_components(graph, directed=False)[1][nodes[:, 0]])
    least = links.with_columns(group=group).select(named_by, least=pl.min(named_by).over("group")).unique()
    return rows.select(named_by).join(least, named_by, "left", maintain_order="left")["least"]
