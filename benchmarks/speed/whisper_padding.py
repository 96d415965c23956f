"""What thinning the padding does to the default Whisper's time and errors, on Common Voice.

    python -m benchmarks.speed.whisper_padding DATA

The thinning was set on every other clip of these languages. This takes the rest.
"""

import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.figures import word_errors
from benchmarks.running import command_line
from mosscap_assets.fitting.shipped.corpus import read_takes
from mosscap_resources.asr.whisper.backend import DEFAULT_MODEL, WhisperRecognizer, load_engine
from mosscap_resources.asr.whisper.onnx_engine import SCRATCH_FRAMES
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE

LANGUAGES = ("zh", "ja", "th", "vi", "ar", "tr", "id")


def report(name: str, data: Path) -> float:
    load_engine.cache_clear()
    recognizer = WhisperRecognizer(DEFAULT_MODEL, ComputeSettings(device="cpu"))
    clips = read_takes(data / "voices", "commonvoice")
    recognizer.transcribe([load_audio(clips[0].path)], "en")
    errors, counts, audio_s, start = {}, {}, 0.0, time.perf_counter()
    for language in LANGUAGES:
        own = [clip for clip in clips if clip.language == language][1::2]
        waves = [load_audio(clip.path) for clip in own]
        heard = ["".join(word.text for word in words) for words in recognizer.transcribe(waves, language)]
        # Every language is counted by characters, as Chinese is.
        pairs = ((clip.text, text, "zh") for clip, text in zip(own, heard, strict=True))
        errors[language], counts[language] = word_errors(pairs)
        audio_s += sum(map(len, waves)) / MODEL_SAMPLE_RATE
    seconds, wrong = time.perf_counter() - start, f"{sum(errors.values())} of {sum(counts.values())}"
    print(f"{name}: {audio_s / seconds:.1f}x real time, {wrong} characters wrong {errors}", flush=True)
    return seconds


if __name__ == "__main__":
    with command_line(__doc__) as arguments:
        thinned_s = report("Thinned", arguments.data)
        with patch.dict(SCRATCH_FRAMES, clear=True):
            print(f"{report('Whole windows', arguments.data) / thinned_s:.1f} times as fast (goal 2)")
