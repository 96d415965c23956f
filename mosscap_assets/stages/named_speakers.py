"""Settles each speaker that a manifest names, over their sentences in all recordings of a language."""

from collections.abc import Sequence

import polars as pl

from mosscap_assets.captioning.speaker import CARRIED, HEARD, PROFILE_SCHEMA, SUPPLIED, profiles
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.summary_stage import SummaryStage
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import ALIGNMENTS
from mosscap_assets.stages.raw_audio import RAW_AUDIO
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_resources.keys import digest
from mosscap_resources.store.keying import digest_rows, with_keys
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.store.store import Recipe, Store

# A dubbed character has another actor in each language. Labels in an RTTM or on words often hold within
# one file only, so those speakers are settled in their recording, as detected ones are.
NAME = pl.format("{}/{}", "language", "speaker")


def named_in(lineage: Lineage[Project], batch: Batch) -> pl.DataFrame:
    """The profile of each of the batch's recordings that names its speaker."""
    published = lineage.once("named speakers", lambda: _published(lineage.store))
    return batch.recordings.select("recording_id", "language", "speaker").join(
        published, on=["language", "speaker"]
    )


def _published(store: Store) -> pl.DataFrame:
    return pl.concat([NAMED_SPEAKERS.columns.to_frame(), *store.all_published(NAMED_SPEAKERS.name)])


def _named(lineage: Lineage[Project], language: str) -> pl.DataFrame:
    facts = lineage.recordings.select("recording_id", "language", "speaker", *SUPPLIED)
    return NAMED_SPEAKERS.members(lineage, language).drop_nulls("group").join(facts, on="recording_id")


def _made_from(lineage: Lineage[Project], languages: Sequence[str]) -> Recipe:
    rows = [digest_rows(_named(lineage, language).drop("recording_id")) for language in languages]
    return {"the named speakers' sentences": digest(rows)}


def _profiles(lineage: Lineage[Project], languages: Sequence[str]) -> pl.DataFrame:
    scores = ", ".join(f'"{name}"' for name in (*HEARD, *CARRIED))
    with lineage.connect() as connection:
        connection.register("named", pl.concat(_named(lineage, language) for language in languages))
        sentences = connection.sql(f"""
            SELECT language, speaker, gender, age, {scores}
            FROM named JOIN alignments USING (recording_id, speaker) JOIN sentence_scores USING (sentence_id)
        """).pl()
    return profiles(sentences, "language", "speaker").sort("speaker")


def _keys(store: Store) -> dict[str, str]:
    return dict(with_keys(_published(store), list(PROFILE_SCHEMA)).select(NAME, "key").iter_rows())


NAMED_SPEAKERS: SummaryStage[Project] = SummaryStage(
    name="named_speakers",
    description="One row is a speaker that a manifest names: the medians of their voice in all recordings.",
    version=1,
    reads=(SENTENCE_SCORES, ALIGNMENTS, RAW_AUDIO),
    columns=pl.Schema({**text_columns("language", "speaker"), **PROFILE_SCHEMA}),
    scope=lambda _: "one language",
    group=lambda _: NAME,
    made_from=_made_from,
    work=_profiles,
    result_keys=_keys,
)
