"""What supplied transcripts keep and reject, measured through align() on real speech."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from benchmarks.dressing import CHANGES, as_ebook, as_subtitles, bare_words, with_wrong_word
from benchmarks.figures import Figures, share
from benchmarks.quality.aligning import aligned, kept_share, recording_of, saved, timed_words
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.alignment.tokens import spoken_form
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
ALSO_TUNED_ON = ("cs", "el", "et", "fi", "hu", "lt", "lv")


def cached_asr(folder: Path) -> AbstractContextManager:
    """Keeps the model's answers in `folder`, so that it hears each window once for all the texts."""

    def cached_results(keys: list[bytes], language: str, compute: Callable[[list[int]], list]) -> list:
        model = repr((asr_identity(AsrSettings(), ComputeSettings(), language), language)).encode()
        paths = [folder / hashlib.sha256(model + key).hexdigest() for key in keys]
        if new := [at for at, path in enumerate(paths) if not path.exists()]:
            for at, result in zip(new, compute(new), strict=True):
                paths[at].write_text(json.dumps(result, default=astuple))
        return [json.loads(path.read_text()) for path in paths]

    def transcribe(waves: Sequence[Wave], language: str) -> list[list[Word]]:
        def hear(new: list[int]) -> list[list[Word]]:
            recognizer = load_recognizer(AsrSettings(), ComputeSettings(), language)
            return recognizer.transcribe([waves[at] for at in new], language)

        heard = cached_results([wave.tobytes() for wave in waves], language, hear)
        return [[Word(*word) for word in words] for words in heard]

    def log_likelihoods(
        waves: Sequence[Wave], texts: Sequence[list[str]], language: str
    ) -> list[list[float]]:
        def score(new: list[int]) -> list[list[float]]:
            scorer = load_recognizer(AsrSettings(), ComputeSettings(), language)
            return scorer.log_likelihoods([waves[at] for at in new], [texts[at] for at in new], language)

        keys = [wave.tobytes() + repr(own).encode() for wave, own in zip(waves, texts, strict=True)]
        return cached_results(keys, language, score)

    folder.mkdir(parents=True, exist_ok=True)
    cached = SimpleNamespace(transcribe=transcribe, log_likelihoods=log_likelihoods)
    return patch.object(registry, "load_recognizer", lambda *_: cached)


def supplied_texts(data: Path, scratch: Path) -> Figures:
    read = read_takes(data / "speech", "ljspeech", "librivox", "fleurs", "thorsten", "emodb")
    voices = [take for take in read_takes(data / "voices", "commonvoice") if take.language in LANGUAGES]
    with cached_asr(scratch / "asr"):
        yield from readings(read_takes(data / "speech", "librivox"))
        read = [take for take in read if take.language in ("en", "de", "fr")]
        yield from right_and_wrong("Shared read speech", read, ">= 98%")
        yield from right_and_wrong("Common Voice", [take for take in voices if take.language in TUNED_ON])
        yield from right_and_wrong("Other languages", [t for t in voices if t.language not in TUNED_ON])
        yield from lost_edges(read_takes(data / "speech", "ljspeech"), scratch)
        yield from stopping_dead(read_takes(data / "speech", "ljspeech"), scratch)


def wrong_words(data: Path, scratch: Path) -> Figures:
    """The margins were set on all but the unseen sets."""
    voices = read_takes(data / "voices", "commonvoice")
    read = (
        read_takes(data / "speech", "ljspeech", "fleurs", "thorsten")
        + read_takes(data / "speech", "emodb")[::3]
    )
    sets = {
        # Some of EmoDB's actors say "Blatt Papier", whatever the script says.
        "Read speech": [
            take for take in read if take.language in LANGUAGES and "Stück Papier" not in take.text
        ],
        "Common Voice": [take for take in voices if take.language in TUNED_ON],
        "CREMA-D": read_takes(data / "emotion")[::10],
        "Seven more languages": [take for take in voices if take.language in ALSO_TUNED_ON],
        "Unseen CREMA-D": read_takes(data / "emotion")[5::10],
        "Unseen languages": [
            take for take in voices if take.language in LANGUAGES - {*TUNED_ON, *ALSO_TUNED_ON}
        ],
    }
    with cached_asr(scratch / "asr"):
        for name, clips in sets.items():
            yield from one_wrong_word(name, clips)


def wrong_words_in_whisper(data: Path, scratch: Path) -> Figures:
    voices = read_takes(data / "voices", "commonvoice")
    with cached_asr(scratch / "asr"):
        for name, languages in (("Chinese and Japanese", ("zh", "ja")), ("Other", ("ca", "id", "tr", "vi"))):
            yield from one_wrong_word(name, [take for take in voices if take.language in languages][::3])


SECTIONS = (supplied_texts, wrong_words, wrong_words_in_whisper)


def one_wrong_word(name: str, clips: Sequence[Take]) -> Figures:
    """A wrong text is caught unless all its words are exported. Only clips that are kept when right count."""
    rng, texts = np.random.default_rng(2), [clip.text for clip in clips]
    whole = [is_exported(text, rows) for text, rows in zip(texts, with_texts(clips, texts), strict=True)]
    yield f"{name}, right transcripts kept whole", share(whole), ">= 97%"
    kept = [clip for clip, is_whole in zip(clips, whole, strict=True) if is_whole]
    words = {
        language: [form for clip in clips if clip.language == language for form in bare_words(clip.text)]
        for language in {clip.language for clip in clips}
    }
    for change in CHANGES:
        wrong = [with_wrong_word(clip.text, change, words[clip.language], rng) for clip in kept]
        caught = [
            not is_exported(text, rows) for text, rows in zip(wrong, with_texts(kept, wrong), strict=True)
        ]
        yield f"{name}, one word {change}: caught", share(caught), "" if "nearest" in change else ">= 90%"


def is_exported(text: str, rows: Sequence[Sentence]) -> bool:
    return kept_share(rows) == 1 and spoken_form("".join(kept_words(rows))) == spoken_form(text)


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


def lost_edges(clips: Sequence[Take], folder: Path) -> Figures:
    """Eight words from every third on, of which an end is in the text and not in the sound."""
    cases: dict[str, list[tuple[Wave, str]]] = {"first word": [], "last word": [], "last consonant": []}
    for clip in clips:
        wave, words, phones = load_audio(clip.path), timed_words(clip), timed_words(clip, "phones")
        for at in range(0, len(words) - 7, 3):
            first, last = words[at], words[at + 7]
            phone = next(phone for phone in phones if phone.end_s == last.end_s)
            text = " ".join(word.text for word in words[at : at + 8]).capitalize() + "."
            for name, start_s, end_s, silence, applies in (
                ("first word", first.end_s, last.end_s, RATE // 4, len(first.text) <= 3),
                ("last word", first.start_s, last.start_s, RATE // 4, len(last.text) <= 4),
                (
                    "last consonant",
                    first.start_s,
                    phone.start_s,
                    0,
                    len(last.text) > 3 and phone.text.isalpha(),
                ),
            ):
                part = np.pad(wave[round(start_s * RATE) : round(end_s * RATE)], silence)
                cases[name] += [(part, text)] * applies
    for name, own in cases.items():
        takes = [saved(wave, "en", folder / f"{at}.wav") for at, (wave, _) in enumerate(own)]
        texts = [text for _, text in own]
        caught = [not is_exported(*pair) for pair in zip(texts, with_texts(takes, texts), strict=True)]
        yield f"A clip that lacks its {name}: caught", share(caught), ""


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
