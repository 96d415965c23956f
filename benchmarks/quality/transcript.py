"""What supplied transcripts keep and reject, measured through align() on real speech.

Usage: python benchmarks/transcript_quality.py DATA_FOLDER [FOLDER_FOR_WHAT_THE_ASR_HEARD]
"""

import hashlib
import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import soundfile

from benchmarks.dressing import as_ebook, as_subtitles
from benchmarks.quality.alignment import RATE, Clip, Line, align_clips, kept_share, manifest, timed_words
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_resources.asr import registry
from mosscap_resources.asr.parakeet.backend import LANGUAGES
from mosscap_resources.asr.registry import AsrSettings, asr_identity, load_recognizer
from mosscap_resources.audio.decode import inspect_audio, load_audio
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import AudioRef, Wave, Word

SETTINGS = AlignmentSettings(check_language=False)
DRESSINGS = 10
TUNED_ON = ("en", "de", "fr", "es", "it", "nl", "ru")


def heard_once(folder: Path) -> AbstractContextManager:
    def transcribe(waves: Sequence[Wave], language: str) -> list[list[Word]]:
        models = AsrSettings(), ComputeSettings(), language
        key_inputs = repr((asr_identity(*models), language)).encode()
        paths = [folder / hashlib.sha256(key_inputs + wave.tobytes()).hexdigest() for wave in waves]
        if new := {path: wave for path, wave in zip(paths, waves, strict=True) if not path.exists()}:
            heard = load_recognizer(*models).transcribe(list(new.values()), language)
            for path, words in zip(new, heard, strict=True):
                path.write_text(json.dumps([astuple(word) for word in words]))
        return [[Word(*word) for word in json.loads(path.read_text())] for path in paths]

    folder.mkdir(parents=True, exist_ok=True)
    return patch.object(registry, "load_recognizer", lambda *_: SimpleNamespace(transcribe=transcribe))


def report(data: Path, heard: Path | None = None) -> list[Line]:
    read = manifest(data / "speech", "ljspeech", "librivox", "fleurs", "thorsten", "emodb")
    read = [clip for clip in read if clip["language"] in ("en", "de", "fr")]
    voices = [clip for clip in manifest(data / "voices", "commonvoice") if clip["language"] in LANGUAGES]
    with tempfile.TemporaryDirectory() as scratch, heard_once(heard or Path(scratch)):
        return [
            *readings(manifest(data / "speech", "librivox")),
            *right_and_wrong("Shared read speech", read, ">= 98%"),
            *right_and_wrong("Common Voice", [clip for clip in voices if clip["language"] in TUNED_ON]),
            *right_and_wrong(
                "Unseen languages", [clip for clip in voices if clip["language"] not in TUNED_ON]
            ),
            *stopping_dead(manifest(data / "speech", "ljspeech"), Path(scratch)),
        ]


def aligned(clips: Sequence[Clip], texts: Sequence[str]) -> list[list[Sentence]]:
    pairs = zip(clips, texts, strict=True)
    return align_clips([clip | {"supplied": {"text": text}} for clip, text in pairs], SETTINGS)


def kept_words(rows: Sequence[Sentence]) -> list[str]:
    return [word for row in rows if not row.rejected for word in row.text.split()]


def readings(clips: Sequence[Clip]) -> Iterator[Line]:
    """Words are compared with their case and punctuation."""
    rng = np.random.default_rng(0)
    clean = aligned(clips, [clip["text"] for clip in clips])
    versions = {
        "e-book": [{"text": as_ebook(clip["text"], rng)} for clip in clips for _ in range(DRESSINGS)],
        "subtitles 0.5 s off": [
            {"text": "\n".join(cue.text for cue in cues), "cues": cues}
            for rows in clean
            for number in range(DRESSINGS)
            for cues in [as_subtitles(word_starts(rows), (-0.5, 0.5)[number % 2], rng)]
        ],
    }
    for name, supplied in versions.items():
        jobs = [clips[index // DRESSINGS] | {"supplied": each} for index, each in enumerate(supplied)]
        results = enumerate(align_clips(jobs, SETTINGS))
        same = sum(kept_words(rows) == kept_words(clean[index // DRESSINGS]) for index, rows in results)
        yield f"LibriVox as {name}: same words as when clean", f"{same} of {len(jobs)}", "all"


def word_starts(rows: Sequence[Sentence]) -> list[tuple[str, float]]:
    return [
        pair
        for row in rows
        for words in [row.text.split()]
        for pair in zip(words, np.linspace(row.start_s, row.end_s, len(words), endpoint=False), strict=True)
    ]


def right_and_wrong(name: str, clips: Sequence[Clip], bar: str = "") -> Iterator[Line]:
    rng = np.random.default_rng(1)
    texts = [clip["text"] for clip in clips]
    seconds = [inspect_audio(AudioRef(str(clip["audio"]))).duration_s for clip in clips]
    right = aligned(clips, texts)
    share = np.average([kept_share(rows) for rows in right], weights=seconds)
    yield f"{name}, right transcripts: speech kept ({len(clips)} files)", f"{share:.1%}", bar

    dressed = aligned(clips, [as_ebook(text, rng) for text in texts])
    same = sum(kept_words(one) == kept_words(other) for one, other in zip(right, dressed, strict=True))
    yield f"{name}, dressed as e-books: same words", f"{same} of {len(clips)}", ""

    def anothers(clip: Clip) -> str:
        same_language = {other["text"] for other in clips if other["language"] == clip["language"]}
        return str(rng.choice(sorted(same_language - {clip["text"]})))

    kept = sum(kept_share(rows) > 0 for rows in aligned(clips, [anothers(clip) for clip in clips]))
    yield f"{name}, another clip's transcript: anything kept", f"{kept} of {len(clips)}", "none"

    for where, kept_part in (("first", slice(1, None)), ("last", slice(-1))):
        results = aligned(clips, [" ".join(text.split()[kept_part]) or "x" for text in texts])
        passed = sum(kept_share(rows) == 1 for rows in results)
        yield f"{name}, {where} word missing from the text: not noticed", f"{passed} of {len(clips)}", ""


def stopping_dead(clips: Sequence[Clip], folder: Path) -> Iterator[Line]:
    """Each clip from its start up to every third word, where Parakeet tends to guess the next."""
    cuts, texts = [], []
    for clip in clips:
        wave, words = load_audio(clip["audio"]), timed_words(clip["audio"])
        for count in range(5, len(words), 3):
            path = folder / f"{len(cuts)}.wav"
            soundfile.write(path, wave[: round(words[count - 1].end_s * RATE)], RATE)
            cuts.append({"audio": path, "language": "en"})
            texts.append(" ".join(word.text for word in words[:count]))
    results = aligned(cuts, texts)
    for what, reason in (
        ("a word not in the text", "not_in_transcript"),
        ("ending in a loud sound", "truncated"),
    ):
        lost = sum(any(row.rejected == reason for row in rows) for rows in results)
        yield f"Cut in mid-sentence, right transcript: rejected for {what}", f"{lost} of {len(cuts)}", ""
    kept = sum(kept_share(rows) == 1 for rows in results)
    yield "Cut in mid-sentence, right transcript: kept whole", f"{kept} of {len(cuts)}", ""


if __name__ == "__main__":
    for what, measured, bar in report(*map(Path, sys.argv[1:3])):
        print(f"{what:80} {measured:15} {bar}")
