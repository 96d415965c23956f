"""Settles each speaker who has a name, over their sentences in all recordings of a language.

Short files that name no speaker are pooled too, where they are surely one voice.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import polars as pl

from mosscap_assets.alignment.speakers import ONLY_VOICE
from mosscap_assets.captioning.labels.features import mean_features
from mosscap_assets.captioning.sentence_table import PROFILE_INPUTS, PROFILE_SCHEMA, SUPPLIED, sentence_table
from mosscap_assets.captioning.speakers.emotions import adapt_to_speakers
from mosscap_assets.captioning.speakers.pooling import pooled_profiles
from mosscap_assets.captioning.speakers.profile import profiles, with_speakers
from mosscap_assets.corrections.speakers import SPEAKER_KEY, apply_speaker_corrections, corrected_speakers
from mosscap_assets.engine.lineage import Lineage
from mosscap_assets.engine.shards import Batch
from mosscap_assets.engine.summary_stage import SummaryStage
from mosscap_assets.project import Project
from mosscap_assets.stages.alignments import ALIGNMENTS
from mosscap_assets.stages.raw_audio import CAPTION_INPUTS, RAW_AUDIO
from mosscap_assets.stages.sentence_scores import SENTENCE_SCORES
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.base import ClassifiesEmotions
from mosscap_resources.store.recordings import text_columns
from mosscap_resources.store.store import Recipe, Store, digest_rows, with_keys
from mosscap_resources.system.hashing import digest

# A dubbed character has another actor in each language. Labels in an RTTM or on words often hold within
# one file only, so those speakers are settled in their recording, as detected ones are.
NAME = pl.format("{}/{}", "language", "speaker")
LONGEST_LINE_S = 20.0
_UNNAMED = f"({ONLY_VOICE}) "
_LINE = pl.when(pl.col("speaker").is_null() & (pl.col("duration_s") <= LONGEST_LINE_S)).then(
    _UNNAMED + pl.col("recording_id")
)
"""What a short file's only voice is published as, with its pool's profile."""


def speakers_sentences(lineage: Lineage[Project], batch: Batch) -> pl.DataFrame:
    """The batch's sentence table with its speakers' profiles, and its emotions judged against those."""
    settings = lineage.project.settings
    facts = batch.recordings.select("recording_id", "language", *CAPTION_INPUTS)
    # Unspoken text has no sound, so it must not separate its neighbours.
    sentences = (
        batch.rows(ALIGNMENTS.name)
        .drop_nulls("sentence_id")
        .filter(pl.col("rejected").ne_missing(RejectionReason.NOT_SPOKEN))
        .join(
            batch.rows(SENTENCE_SCORES.name), ["recording_id", "sentence_id"], "left", maintain_order="left"
        )
        .join(facts, on="recording_id", maintain_order="left")
        .pipe(sentence_table)
    )
    speakers = corrected_speakers(sentences, batch.recordings, lineage.project.corrections.speakers)
    named = with_speakers(apply_speaker_corrections(sentences, speakers), _named_in(lineage, batch, speakers))
    if isinstance(scorer := settings.scorer, ClassifiesEmotions):
        return adapt_to_speakers(named, scorer.plain_log_odds(settings.scorer_settings))
    return named


def _named_in(lineage: Lineage[Project], batch: Batch, corrected: pl.DataFrame) -> pl.DataFrame:
    """The profile of each speaker in the batch's recordings who has a name or a pool."""
    published = lineage.once("named speakers", lambda: _published(lineage.store))
    named = _names(batch.recordings, corrected).select("recording_id", "language", speaker="name").unique()
    lines = batch.recordings.select("recording_id", "language", speaker=_UNNAMED + pl.col("recording_id"))
    pooled = lines.join(published, on=["language", "speaker"]).with_columns(speaker=pl.lit(ONLY_VOICE))
    return pl.concat([named.join(published, on=["language", "speaker"]), pooled])


def _names(recordings: pl.DataFrame, corrected: pl.DataFrame) -> pl.DataFrame:
    """The `name` of each `speaker` of a recording who has one, and what is said of them."""
    return (
        recordings.select(*SPEAKER_KEY, *SUPPLIED, name="speaker")
        .drop_nulls("speaker")
        .update(corrected.drop("entry"), on=SPEAKER_KEY, how="full")
        .drop_nulls("name")
        .join(recordings.select("recording_id", "language"), on="recording_id")
    )


def corrected_speaker_keys(project: Project) -> dict[str, str]:
    """For each recording that a speaker's correction bears on: a key of all that makes up that speaker."""
    by_recording = defaultdict(list)
    for recording_id, key in _corrected_speakers(project):
        by_recording[recording_id].append(key)
    return {recording_id: digest(sorted(keys)) for recording_id, keys in by_recording.items()}


def _corrected_speakers(project: Project) -> Iterator[tuple[str, str]]:
    corrections = project.corrections.speakers
    if not corrections or (recordings := RAW_AUDIO.published(project.store)) is None:
        return
    profiles, recordings = _keys(project.store), recordings.drop_nulls("recording_id")
    languages = dict(recordings.drop_nulls("language").select("recording_id", "language").iter_rows())
    by_person = {c.person: digest([d for d in corrections if d.person == c.person]) for c in corrections}
    people = {c.was: c.person for c in corrections if not c.sentence_id}
    named = recordings.filter(pl.col("speaker").is_in([*people, *filter(None, by_person)])).select(
        SPEAKER_KEY
    )
    for c in corrections:
        if c.sentence_id and not c.person:
            yield c.recording_id, digest(c)
    for recording_id, person in (
        *((c.recording_id, c.person) for c in corrections if c.sentence_id and c.person),
        *((recording_id, people.get(name, name)) for recording_id, name in named.iter_rows()),
    ):
        yield recording_id, digest(by_person[person], profiles.get(f"{languages.get(recording_id)}/{person}"))


def _published(store: Store) -> pl.DataFrame:
    return pl.concat([NAMED_SPEAKERS.columns.to_frame(), *store.all_published(NAMED_SPEAKERS.name)])


def _recordings(lineage: Lineage[Project], language: str) -> pl.DataFrame:
    """Those in which someone may have a name or a pool."""
    facts = lineage.recordings.select("recording_id", "language", "speaker", *SUPPLIED)
    corrected = [c.recording_id for c in lineage.project.corrections.speakers if c.person]
    members = NAMED_SPEAKERS.members(lineage, language)
    named = members.filter(pl.col("group").is_not_null() | pl.col("recording_id").is_in(corrected))
    return named.join(facts, on="recording_id")


def _made_from(lineage: Lineage[Project], languages: Sequence[str]) -> Recipe:
    rows = [digest_rows(_recordings(lineage, language).drop("recording_id")) for language in languages]
    return {"the named speakers' sentences": digest(rows)}


def _profiles(lineage: Lineage[Project], languages: Sequence[str]) -> pl.DataFrame:
    recordings = pl.concat(_recordings(lineage, language) for language in languages)
    scores = ", ".join(f'"{name}"' for name in (*PROFILE_INPUTS, "embedding"))
    with lineage.connect() as connection:
        connection.register("named", recordings)
        sentences = connection.sql(f"""
            SELECT a.recording_id, a.speaker, a.voiceprint, a.start_s, a.end_s, {scores}
            FROM stored_alignments a SEMI JOIN named USING (recording_id)
            LEFT JOIN stored_sentence_scores USING (sentence_id)
        """).pl()
    names = _names(
        recordings, corrected_speakers(sentences, recordings, lineage.project.corrections.speakers)
    )
    named = sentences.join(names, on=SPEAKER_KEY).with_columns(speaker="name")
    speaker = ["language", "speaker"]
    corrected = [c.recording_id for c in lineage.project.corrections.speakers]
    lines = sentences.filter(~pl.col("recording_id").is_in(corrected))
    pooled = pooled_profiles(lines).join(recordings.select("recording_id", "language"), on="recording_id")
    pooled = pooled.select("language", (_UNNAMED + pl.col("recording_id")).alias("speaker"), *PROFILE_SCHEMA)
    own = profiles(named, *speaker).update(mean_features(named, *speaker), speaker)
    return pl.concat([own, pooled]).sort("speaker")


def _keys(store: Store) -> dict[str, str]:
    return dict(with_keys(_published(store), list(PROFILE_SCHEMA)).select(NAME, "key").iter_rows())


NAMED_SPEAKERS: SummaryStage[Project] = SummaryStage(
    name="named_speakers",
    description="One row is a speaker who has a name: the medians of their voice in all recordings.",
    version=3,
    reads=(SENTENCE_SCORES, ALIGNMENTS, RAW_AUDIO),
    files=lambda project: {"the speakers' corrections": digest(project.corrections.speakers)},
    columns=pl.Schema({**text_columns("language", "speaker"), **PROFILE_SCHEMA}),
    scope=lambda _: "one language",
    group=lambda _: pl.format("{}/{}", "language", pl.coalesce("speaker", _LINE)),
    made_from=_made_from,
    work=_profiles,
    result_keys=_keys,
    view_select="* EXCLUDE (mean_features)",
    view_where=f"NOT starts_with(speaker, '{_UNNAMED}')",
)
