"""Runs alignment and quality control in this process, with no scorer and no store."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import polars as pl
import soundfile

from mosscap_assets.alignment.aligner import align
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.captioning.clips.quality import QualitySettings, rejection_reason
from mosscap_assets.captioning.sentence_table import sentence_table
from mosscap_assets.fitting.shipped.corpus import Take
from mosscap_resources.asr.language_id import detect_language
from mosscap_resources.asr.registry import AsrSettings
from mosscap_resources.audio.decode import inspect_audio
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.client import Job, ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, AudioRef, Recording, Wave, Word
from mosscap_resources.sources.formats.alignments import textgrid_tiers

COMPUTE = ComputeSettings()
CLIENT = ModelClient.local(COMPUTE)


def recording_of(take: Take, speaker: str | None = "one", **supplied: object) -> Recording:
    """Without a `speaker`, speakers are detected."""
    audio = AudioRef(str(take.path))
    return Recording("", audio, inspect_audio(audio), take.language, speaker=speaker, **supplied)


def saved(wave: Wave, language: str, path: Path, subtype: str = "PCM_16") -> Take:
    soundfile.write(path, wave, MODEL_SAMPLE_RATE, subtype)
    return Take(path, language)


def aligned(recordings: Sequence[Recording], **settings: object) -> list[list[Sentence]]:
    """The sentences of each recording, under these alignment settings. One that fails has none."""
    numbered = [replace(each, recording_id=str(number)) for number, each in enumerate(recordings)]
    models, results = (AsrSettings(), SpeakerSettings(), COMPUTE, CLIENT), {}
    for language in dict.fromkeys(each.language for each in numbered):
        own = [each for each in numbered if each.language == language]
        results |= dict(align(own, AlignmentSettings(**settings), *models))
    return [[] if isinstance(rows := results[each.recording_id], BadRecording) else rows for each in numbered]


def judged(rows: Sequence[Sentence]) -> pl.DataFrame:
    """The sentence table after quality control. It has no scores, so their limits reject nothing."""
    table = pl.DataFrame(map(asdict, rows), infer_schema_length=None).with_columns(recording_id=pl.lit("one"))
    return sentence_table(table).with_columns(rejected=rejection_reason(QualitySettings()))


def kept_share(rows: Sequence[Sentence]) -> float:
    """The share of the speech that is kept. A sentence that runs into a rejected one is lost with it."""
    if not rows:
        return 0.0
    table = judged(rows).with_columns(block=pl.col("clean_cut_after").shift(fill_value=True).cum_sum())
    lost, seconds = pl.col("rejected").is_not_null().any().over("block"), pl.col("end_s") - pl.col("start_s")
    return table.select(seconds.filter(~lost).sum() / seconds.sum()).item()


def language_of(recording: Recording, compute: ComputeSettings = COMPUTE) -> Job[str]:
    """The detected language, or the reason why there is none."""
    try:
        return (yield from detect_language(recording.audio, recording.info, compute)) or "no speech"
    except BadRecording as error:
        return error.reason


def timed_words(take: Take, tier: str = "words") -> list[Word]:
    """From the TextGrid beside a take."""
    cues = textgrid_tiers(str(take.path.with_suffix(".TextGrid")))[tier]
    return [Word(cue.text, cue.start_s, cue.end_s) for cue in cues]
