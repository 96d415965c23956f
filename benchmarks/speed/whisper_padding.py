"""What thinning the padding does to the default Whisper's time and errors, on Common Voice.

Usage: python benchmarks/whisper_padding.py DATA

The thinning was set on every other clip of these languages. This takes the rest.
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

from rapidfuzz.distance import Levenshtein

from benchmarks.quality.asr import read_clips, units
from mosscap_resources.asr.whisper.backend import DEFAULT_MODEL, WhisperRecognizer, load_engine
from mosscap_resources.asr.whisper.padding import SCRATCH_FRAMES
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE

LANGUAGES = ("zh", "ja", "th", "vi", "ar", "tr", "id")


def characters(text: str) -> list[str]:
    return units(text, "zh")


def report(name: str, data: Path) -> float:
    load_engine.cache_clear()
    recognizer = WhisperRecognizer(DEFAULT_MODEL, ComputeSettings(device="cpu"))
    clips = [clip for clip in read_clips(data / "voices/manifest.jsonl") if clip["set"] == "commonvoice"]
    recognizer.transcribe([load_audio(clips[0]["path"])], "en")
    errors, count, audio_s, start = {}, 0, 0.0, time.perf_counter()
    for language in LANGUAGES:
        own = [clip for clip in clips if clip["language"] == language][1::2]
        waves, written = (
            [load_audio(clip["path"]) for clip in own],
            [characters(clip["text"]) for clip in own],
        )
        heard = ["".join(word.text for word in words) for words in recognizer.transcribe(waves, language)]
        errors[language] = sum(map(Levenshtein.distance, written, map(characters, heard)))
        count, audio_s = count + sum(map(len, written)), audio_s + sum(map(len, waves)) / MODEL_SAMPLE_RATE
    seconds, wrong = time.perf_counter() - start, sum(errors.values())
    print(
        f"{name}: {audio_s / seconds:.1f}x real time, {wrong} of {count} characters wrong {errors}",
        flush=True,
    )
    return seconds


if __name__ == "__main__":
    thinned_s = report("Thinned", Path(sys.argv[1]))
    with patch.dict(SCRATCH_FRAMES, clear=True):
        print(f"{report('Whole windows', Path(sys.argv[1])) / thinned_s:.1f} times as fast (goal 2)")
