"""What supplied transcripts keep and reject, measured through align() on real speech."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from benchmarks.dressing import as_ebook, as_subtitles
from benchmarks.figures import Figures
from benchmarks.quality.aligning import aligned, kept_share, recording_of, saved, timed_words
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.fitting.shipped.corpus import Take, read_takes
from mosscap_resources.asr import registry
from mosscap_resources.asr.parakeet.backend import LANGUAGES
from mosscap_resources.asr.registry import AsrSettings, asr_identity, load_recognizer
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import Wave, Word

DRESSINGS = 10
TUNED_ON = ("en", "de", "fr", "es", "it", "nl", "ru")


def cached_asr(folder: Path) -> AbstractContextManager:
    """Keeps the words of each window in `folder`, so that the model hears it once for all the texts."""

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


def supplied_texts(data: Path, scratch: Path) -> Figures:
    read = read_takes(data / "speech", "ljspeech", "librivox", "fleurs", "thorsten", "emodb")
    voices = [take for take in read_takes(data / "voices", "commonvoice") if take.language in LANGUAGES]
    with cached_asr(scratch / "asr"):
        yield from readings(read_takes(data / "speech", "librivox"))
        read = [take for take in read if take.language in ("en", "de", "fr")]
        yield from right_and_wrong("Shared read speech", read, ">= 98%")
        yield from right_and_wrong("Common Voice", [take for take in voices if take.language in TUNED_ON])
        yield from right_and_wrong("Unseen languages", [t for t in voices if t.language not in TUNED_ON])
        yield from stopping_dead(read_takes(data / "speech", "ljspeech"), scratch)


SECTIONS = (supplied_texts,)


def with_texts(takes: Sequence[Take], texts: Sequence[str]) -> list[list[Sentence]]:
    recordings = [recording_of(take, text=text) for take, text in zip(takes, texts, strict=True)]
    return aligned(recordings, check_language=False)


def kept_words(rows: Sequence[Sentence]) -> list[str]:
    return [word for row in rows if not row.rejected for word in row.text.split()]


def readings(clips: Sequence[Take]) -> Figures:
    """Words are compared with their case and punctuation."""
    rng = np.random.default_rng(0)
    clean = with_texts(clips, [clip.text for clip in clips])
    versions = {
        "e-book": [{"text": as_ebook(clip.text, rng)} for clip in clips for _ in range(DRESSINGS)],
        "subtitles 0.5 s off": [
            {"text": "\n".join(cue.text for cue in cues), "cues": cues}
            for rows in clean
            for number in range(DRESSINGS)
            for cues in [as_subtitles(word_starts(rows), (-0.5, 0.5)[number % 2], rng)]
        ],
    }
    for name, supplied in versions.items():
        jobs = [recording_of(clips[index // DRESSINGS], **each) for index, each in enumerate(supplied)]
        results = enumerate(aligned(jobs, check_language=False))
        same = sum(kept_words(rows) == kept_words(clean[index // DRESSINGS]) for index, rows in results)
        yield f"LibriVox as {name}: same words as when clean", f"{same} of {len(jobs)}", "all"


def word_starts(rows: Sequence[Sentence]) -> list[tuple[str, float]]:
    return [
        pair
        for row in rows
        for words in [row.text.split()]
        for pair in zip(words, np.linspace(row.start_s, row.end_s, len(words), endpoint=False), strict=True)
    ]


def right_and_wrong(name: str, clips: Sequence[Take], bar: str = "") -> Figures:
    rng = np.random.default_rng(1)
    texts = [clip.text for clip in clips]
    seconds = [recording_of(clip).info.duration_s for clip in clips]
    right = with_texts(clips, texts)
    kept = np.average([kept_share(rows) for rows in right], weights=seconds)
    yield f"{name}, right transcripts: speech kept ({len(clips)} files)", f"{kept:.1%}", bar

    dressed = with_texts(clips, [as_ebook(text, rng) for text in texts])
    same = sum(kept_words(one) == kept_words(other) for one, other in zip(right, dressed, strict=True))
    yield f"{name}, dressed as e-books: same words", f"{same} of {len(clips)}", ""

    def anothers(clip: Take) -> str:
        same_language = {other.text for other in clips if other.language == clip.language}
        return str(rng.choice(sorted(same_language - {clip.text})))

    kept = sum(kept_share(rows) > 0 for rows in with_texts(clips, [anothers(clip) for clip in clips]))
    yield f"{name}, another clip's transcript: anything kept", f"{kept} of {len(clips)}", "none"

    for where, kept_part in (("first", slice(1, None)), ("last", slice(-1))):
        results = with_texts(clips, [" ".join(text.split()[kept_part]) or "x" for text in texts])
        passed = sum(kept_share(rows) == 1 for rows in results)
        yield f"{name}, {where} word missing from the text: not noticed", f"{passed} of {len(clips)}", ""


def stopping_dead(clips: Sequence[Take], folder: Path) -> Figures:
    """Each clip from its start up to every third word, where Parakeet tends to guess the next."""
    cuts, texts = [], []
    for clip in clips:
        wave, words = load_audio(clip.path), timed_words(clip)
        for count in range(5, len(words), 3):
            cuts.append(
                saved(wave[: round(words[count - 1].end_s * RATE)], "en", folder / f"{len(cuts)}.wav")
            )
            texts.append(" ".join(word.text for word in words[:count]))
    results = with_texts(cuts, texts)
    reasons = {"not_in_transcript": "a word not in the text", "truncated": "ending in a loud sound"}
    for reason, what in reasons.items():
        lost = sum(any(row.rejected == reason for row in rows) for rows in results)
        yield f"Cut in mid-sentence, right transcript: rejected for {what}", f"{lost} of {len(cuts)}", ""
    kept = sum(kept_share(rows) == 1 for rows in results)
    yield "Cut in mid-sentence, right transcript: kept whole", f"{kept} of {len(cuts)}", ""
