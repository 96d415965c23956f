"""Chooses the validation recordings, so that no speaker and no source file is on both sides."""

import logging

import numpy as np
import polars as pl

from mosscap_resources.errors import MosscapError
from mosscap_resources.keys import digest
from mosscap_resources.voices.matching import match_voices

# How far past the wanted size a last group may take the split.
OVERSHOOT = 1.5
DETECTED_SPEAKER = r"^voice-\d+$"


def with_people(clips: pl.DataFrame, voiceprints: pl.DataFrame) -> pl.DataFrame:
    """Detected labels hold within one recording, so each gives way to the person that its voice matches."""
    voice = ["recording_id", "speaker"]
    heard = voiceprints.join(clips, on=voice, how="semi").sort(voice)
    # While only some languages have been redone, the voiceprints are of two models.
    people = [
        own.select(
            *voice,
            person=pl.Series([f"\0{size}-{n}" for n in match_voices(np.array(own["voiceprint"].to_list()))]),
        )
        for (size,), own in heard.group_by(size=pl.col("voiceprint").list.len())
    ]
    named = pl.when(~pl.col("speaker").str.contains(DETECTED_SPEAKER)).then("speaker")
    if people:
        matched = clips.join(pl.concat(people), on=voice, how="left")
        matched = matched.with_columns(speaker=pl.coalesce(named, "person"))
        if len(_groups(matched)) > 1:
            return matched
        logging.getLogger(__name__).warning(
            "export.validation_share: like voices link all the recordings, so some are on both sides."
        )
    return clips.with_columns(speaker=named)


def validation_recordings(clips: pl.DataFrame, share: float) -> list[str]:
    """`clips` has one row a clip: recording_id, content_id, and the speaker's name or null."""
    sizes = dict(clips.group_by("content_id").len().iter_rows())
    groups = _groups(clips)
    if len(groups) < 2:
        raise MosscapError(
            "export.validation_share: every clip shares a speaker or a recording with the others, so "
            "none can be held out. Add other speakers, or set it to 0."
        )
    # Ordered by hash, so that the choice does not depend on file order and changes little as files arrive.
    sized = [
        (sum(map(sizes.__getitem__, group)), group) for group in sorted(groups, key=lambda g: digest(g[0]))
    ]
    target, held, chosen = share * clips.height, 0, []
    for size, group in sized:
        if held < target and held + size <= target * OVERSHOOT:
            held += size
            chosen += group
    chosen = chosen or min(sized)[1]
    return clips.filter(pl.col("content_id").is_in(chosen))["recording_id"].unique().to_list()


def _groups(clips: pl.DataFrame) -> list[list[str]]:
    """The files that speakers link."""
    from scipy.cluster.hierarchy import DisjointSet

    linked = DisjointSet(clips["content_id"].unique().to_list())
    for content_id, speaker in clips.select("content_id", "speaker").drop_nulls().unique().iter_rows():
        linked.add(("speaker", speaker))
        linked.merge(content_id, ("speaker", speaker))
    return [sorted(member for member in subset if isinstance(member, str)) for subset in linked.subsets()]
