"""Word error rate, pauses, cut points and quality control, measured through align() on real speech.

Usage: python benchmarks/alignment_quality.py DATA_FOLDER
"""

import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import soundfile
from rapidfuzz.distance import Levenshtein

from mosscap_assets.alignment.aligner import align
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.alignment.timing.level_profile import LevelProfiler
from mosscap_assets.captioning.clips.quality import QualitySettings, rejection_reason
from mosscap_resources.asr.registry import AsrSettings
from mosscap_resources.audio.decode import inspect_audio, load_audio
from mosscap_resources.diarization.settings import SpeakerSettings
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import AudioRef, Recording, Wave

Line = tuple[str, str, str]
Clip = dict[str, Any]
PAUSES_S = (0.3, 0.5, 0.8, 1.1, 1.4, 2.0, 2.5)
TIMING_TOLERANCE_S = 0.05
CLIPS_PER_EMOTION = 40
CLIPS_PER_NOISE = 20


class TimedWord(NamedTuple):
    start_s: float
    end_s: float
    text: str


def report(data: Path) -> list[Line]:
    """(what, measured, bar) for each figure."""
    return [
        line
        for part in (word_errors, pauses, cut_points, cut_off, clean_speech, noisy_speech)
        for line in part(data)
    ]


def word_errors(data: Path) -> list[Line]:
    clips = manifest(data / "speech", "ljspeech")
    heard = [words_of(" ".join(row.text for row in rows)) for rows in align_clips(clips)]
    written = [words_of(clip["text"]) for clip in clips]
    errors = sum(map(Levenshtein.distance, written, heard))
    return [("Word error rate, LJSpeech", f"{errors / sum(map(len, written)):.1%}", "<= 6%")]


def pauses(data: Path) -> list[Line]:
    """Clips cut to their first and last word, joined by known silences."""
    rng = np.random.default_rng(0)
    clips = []
    for clip in manifest(data / "speech", "ljspeech")[:8]:
        words = timed_words(clip["audio"])
        clips.append(
            (load_audio(clip["audio"])[round(words[0].start_s * RATE) : round(words[-1].end_s * RATE)], words)
        )
    lines = []
    for name, tone, gain in (
        ("silence", 0.0, 1.0),
        ("room tone", 0.003, 1.0),
        ("room tone, 40 dB down", 0.003, 0.01),
    ):
        parts, gaps, spoken, time_s = [], [], [], 0.0
        for (wave, words), pause_s in zip(clips, (*PAUSES_S, 0.0), strict=True):
            shift_s = time_s - words[0].start_s
            spoken += [TimedWord(word.start_s + shift_s, word.end_s + shift_s, word.text) for word in words]
            parts += [wave, np.zeros(round(pause_s * RATE), np.float32)]
            time_s += len(wave) / RATE + pause_s
            gaps.append((time_s - pause_s / 2, pause_s))
        joined = np.concatenate(parts)
        (rows,) = align_waves([gain * (joined + tone * coloured_noise(rng, len(joined), 1))], ["en"])
        found = [(row.end_s, row.pause_after_s) for row in rows if row.pause_after_s]
        found += [(pause.start_s, pause.duration_s) for row in rows for pause in row.pauses]
        errors = [
            abs(measured - pause_s)
            for middle_s, pause_s in gaps[:-1]
            for end_s, measured in found
            if end_s < middle_s < end_s + measured
        ]
        true_gaps = [
            (left.end_s, right.start_s) for left, right in pairwise(spoken) if right.start_s > left.end_s
        ]
        invented = sum(
            not any(start_s < end_s + measured / 2 < stop_s for start_s, stop_s in true_gaps)
            for end_s, measured in found
            if measured >= 0.25
        )
        measured_text = f"{len(errors)} of 7 written, at most {max(errors):.2f} s off; {invented} invented"
        lines.append((f"Known pauses over {name}", measured_text, "within 0.1 s; none invented"))
    return lines


def cut_points(data: Path) -> list[Line]:
    """Sentences are capped at 3 s here, which forces far more cuts than the defaults make."""
    clips = manifest(data / "speech", "ljspeech", "mfa")
    depths, edges, misplaced = [], 0, 0
    for clip, rows in zip(
        clips, align_clips(clips, AlignmentSettings(max_sentence_s=3, recheck="none")), strict=True
    ):
        words = timed_words(clip["audio"])
        cuts = [row.cut_end_s for row in rows if row.clean_cut_after] + [rows[0].cut_start_s]
        cuts += [row.cut_start_s for before, row in pairwise(rows) if before.clean_cut_after]
        depths += [max(min(cut - word.start_s, word.end_s - cut) for word in words) for cut in cuts]
        for before, row in pairwise(rows):
            if before.clean_cut_after and before.text and row.text:
                later = next(
                    index
                    for index, word in enumerate(words)
                    if word.start_s + word.end_s > 2 * row.cut_start_s
                )
                edges += 1
                misplaced += words_of(row.text)[0] == words[later - 1].text != words[later].text
                misplaced += words_of(before.text)[-1] == words[later].text != words[later - 1].text
    inside = sum(depth > TIMING_TOLERANCE_S for depth in depths)
    return [
        (f"Cut points over {TIMING_TOLERANCE_S} s inside a word", f"{inside} of {len(depths)}", "none"),
        ("Cuts with a word written on the wrong side", f"{misplaced} of {edges}", "none"),
    ]


def cut_off(data: Path) -> list[Line]:
    """Judged on the waveform alone, so no ASR runs."""

    def found(waves: Iterable[Wave]) -> str:
        flags = []
        for wave in waves:
            profiler = LevelProfiler()
            list(profiler.watch([wave]))
            flags.append(profiler.profile().ends_in_a_word())
        return f"{np.mean(flags):.1%} ({sum(flags)} of {len(flags)})"

    timed = [
        (load_audio(c["audio"]), timed_words(c["audio"]))
        for c in manifest(data / "speech", "ljspeech", "mfa")
    ]
    halved = (
        wave[max(0, stop - 4 * RATE) : stop]
        for wave, words in timed
        for word in words[3:]
        if word.end_s - word.start_s > 0.25 and (stop := round((word.start_s + word.end_s) / 2 * RATE))
    )
    tight = (wave[: round(words[-1].end_s * RATE)] for wave, words in timed)
    whole = [*manifest(data / "voices", "commonvoice", "speechocean"), *manifest(data / "emotion")][1::6]
    return [
        ("Files that end in the middle of a word, found", found(halved), ""),
        ("Files trimmed to their last word, taken for cut off", found(tight), "<= 2%"),
        ("Whole files taken for cut off", found(load_audio(clip["audio"]) for clip in whole), "<= 2%"),
    ]


def clean_speech(data: Path) -> list[Line]:
    read = manifest(data / "speech", "ljspeech", "fleurs", "librivox", "mfa", "thorsten")
    read = [clip for clip in read if clip["language"] in ("en", "de", "fr")]
    shares = [kept_share(rows) for rows in align_clips(read)]
    whisper = next(
        share for clip, share in zip(read, shares, strict=True) if clip.get("emotion") == "whisper"
    )
    lines = [
        (f"Read and spontaneous speech kept ({len(read)} recordings)", f"{np.mean(shares):.0%}", ">= 90%"),
        ("Whisper kept (1 recording)", f"{whisper:.0%}", "kept"),
    ]
    for name, clips in (
        ("EmoDB", manifest(data / "speech", "emodb")),
        ("CREMA-D", manifest(data / "emotion")),
    ):
        kept = {}
        for emotion in sorted({clip["emotion"] for clip in clips}):
            chosen = sample([clip for clip in clips if clip["emotion"] == emotion], CLIPS_PER_EMOTION)
            kept[emotion] = float(np.mean([kept_share(rows) for rows in align_clips(chosen)]))
        worst = min(kept, key=kept.__getitem__)
        against = f"{worst} {kept[worst]:.0%}, neutral {kept['neutral']:.0%}"
        lines.append((f"{name} kept", f"{np.mean(list(kept.values())):.0%}", ">= 90%"))
        lines.append((f"{name}, least kept emotion", against, "within 10 points"))
    return lines


def noisy_speech(data: Path) -> list[Line]:
    rng = np.random.default_rng(1)
    speech = [
        clip
        for clip in manifest(data / "speech", "ljspeech", "emodb", "fleurs")
        if clip["language"] in ("en", "de")
    ]
    talkers = [load_audio(clip["audio"]) for clip in sample(speech, 30)]
    noises: dict[str, Callable[[int], Wave]] = {
        "white noise": lambda size: coloured_noise(rng, size, 0),
        "pink noise": lambda size: coloured_noise(rng, size, 1),
        "babble": lambda size: babble(rng, size, talkers),
        "music": lambda size: chords(rng, size),
        "hum": lambda size: tones(np.array([50.0]), size),
    }
    lines = []
    for name, noise in noises.items():
        clips = [speech[index] for index in rng.choice(len(speech), CLIPS_PER_NOISE, replace=False)]
        waves = [load_audio(clip["audio"]) for clip in clips]
        mixed = [(wave + (added := noise(len(wave))) * wave.std() / added.std()) / 3 for wave in waves]
        shares = [kept_share(rows) for rows in align_waves(mixed, [clip["language"] for clip in clips])]
        lines.append((f"Speech in {name} at 0 dB rejected", f"{1 - np.mean(shares):.0%}", ">= 90%"))
    return lines


def kept_share(rows: Sequence[Sentence]) -> float:
    """Of the recording's speech, by duration. A sentence that runs into a rejected one is lost with it."""
    if not rows:
        return 0.0
    reason = rejection_reason(QualitySettings())
    table = pl.DataFrame(map(asdict, rows), infer_schema_length=None)
    table = table.with_columns(
        pl.lit(None, float).alias(score) for score in set(reason.meta.root_names()) - set(table.columns)
    )
    block = pl.col("clean_cut_after").shift(fill_value=True).cum_sum()
    table = table.with_columns(lost=reason.is_not_null(), block=block)
    seconds = pl.col("end_s") - pl.col("start_s")
    return float(
        table.select(seconds.filter(~pl.col("lost").any().over("block")).sum() / seconds.sum()).item()
    )


def align_clips(clips: Sequence[Clip], settings: AlignmentSettings | None = None) -> list[list[Sentence]]:
    """The rows of each clip, from its audio and whatever it has under `supplied`."""
    results = {}
    for language in Counter(clip["language"] for clip in clips):
        refs = {
            index: AudioRef(str(clip["audio"]))
            for index, clip in enumerate(clips)
            if clip["language"] == language
        }
        recordings = [
            Recording(
                str(index),
                ref,
                inspect_audio(ref),
                language,
                speaker="one",
                **clips[index].get("supplied", {}),
            )
            for index, ref in refs.items()
        ]
        models = AsrSettings(), SpeakerSettings(), ComputeSettings()
        results |= dict(align(recordings, settings or AlignmentSettings(), *models, lambda _: None))
    return [
        [] if isinstance(rows := results[str(index)], BadRecording) else rows for index in range(len(clips))
    ]


def align_waves(waves: Sequence[Wave], languages: Sequence[str]) -> list[list[Sentence]]:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{index}.wav") for index in range(len(waves))]
        for path, wave in zip(paths, waves, strict=True):
            soundfile.write(path, wave, RATE, "PCM_16")
        return align_clips(
            [{"audio": path, "language": code} for path, code in zip(paths, languages, strict=True)]
        )


def manifest(folder: Path, *sets: str) -> list[Clip]:
    clips = map(json.loads, (folder / "manifest.jsonl").read_text(encoding="utf-8").splitlines())
    return [clip | {"audio": folder / clip["audio"]} for clip in clips if not sets or clip["set"] in sets]


def sample(clips: Sequence[Clip], count: int) -> list[Clip]:
    return [clips[index] for index in np.random.default_rng(2).permutation(len(clips))[:count]]


def words_of(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower())


def timed_words(audio: Path) -> list[TimedWord]:
    """The first tier of the TextGrid beside a recording, in Praat's long or short form."""
    tier = audio.with_suffix(".TextGrid").read_text(encoding="utf-8").split('"IntervalTier"')[1]
    intervals = re.findall(r'([\d.]+)\s+(?:xmax = )?([\d.]+)\s+(?:text = )?"([^"]*)"', tier)
    return [
        TimedWord(float(start), float(end), text)
        for start, end, text in intervals
        if text not in ("", "sil", "sp")
    ]


def coloured_noise(rng: np.random.Generator, size: int, slope: float) -> Wave:
    spectrum = np.fft.rfft(rng.standard_normal(size)) / np.fft.rfftfreq(size, 1 / RATE).clip(20) ** (
        slope / 2
    )
    noise = np.fft.irfft(spectrum, size)
    return (noise / noise.std()).astype(np.float32)


def babble(rng: np.random.Generator, size: int, talkers: Sequence[Wave]) -> Wave:
    chosen = [talkers[index] for index in rng.choice(len(talkers), rng.integers(4, 9), replace=False)]
    return np.sum(
        [np.resize(np.roll(wave, rng.integers(len(wave))), size) / wave.std() for wave in chosen], axis=0
    )


def tones(pitches: np.ndarray, size: int) -> Wave:
    phase = 2 * np.pi * np.outer(pitches, np.arange(size) / RATE)
    return np.sum(
        [np.sin(harmonic * phase).sum(axis=0) / harmonic for harmonic in (1, 2, 3)], axis=0, dtype=np.float32
    )


def chords(rng: np.random.Generator, size: int) -> Wave:
    beat = RATE // 2
    fading = np.exp(-rng.uniform(0, 3) * np.arange(beat) / RATE)
    roots = rng.integers(-7, 12, size // beat + 1)
    return np.concatenate(
        [tones(220 * 2 ** ((root + np.array([0, 4, 7])) / 12), beat) * fading for root in roots]
    )[:size]


if __name__ == "__main__":
    for what, measured, bar in report(Path(sys.argv[1])):
        print(f"{what:55} {measured:55} {bar}")
