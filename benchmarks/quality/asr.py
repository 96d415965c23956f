"""Transcription errors, speed and language detection on the recordings in the data folder.

python -m benchmarks.quality.asr DATA words [--precision float32] [--whisper MODEL]
python -m benchmarks.quality.asr DATA languages
"""

import json
from collections import defaultdict
from functools import partial
from pathlib import Path

from benchmarks.figures import word_errors
from benchmarks.quality.aligning import language_of, recording_of
from benchmarks.running import command_line, timed
from mosscap_assets.fitting.shipped.corpus import Take, read_takes
from mosscap_resources.asr.parakeet.backend import LANGUAGES as PARAKEET_LANGUAGES
from mosscap_resources.asr.registry import AsrSettings, load_recognizer
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.inference.client import ModelClient
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE

OPTIONS = {
    "parts": {"choices": ["words", "languages"]},
    "precision": {"choices": ["fast", "float32"], "default": "fast"},
    "whisper": {"metavar": "MODEL", "help": "Transcribe Chinese and Japanese with this model."},
}


def report_words(data: Path, asr: AsrSettings, compute: ComputeSettings, languages: list[str]) -> None:
    groups = defaultdict(list)
    for take in read_takes(data / "speech", "ljspeech", "fleurs", "commonvoice", "thorsten"):
        if take.language in languages:
            groups[take.language, take.corpus].append(take)
    every_pair, audio_s, busy_s = [], 0.0, 0.0

    def show(name: str, pairs: list[tuple[str, str, str]]) -> None:
        errors, count = word_errors(pairs)
        print(f"{name:15} {errors:3} errors in {count:4}  {errors / count:.1%}", flush=True)

    for (language, name), takes in sorted(groups.items()):
        waves = [load_audio(take.path) for take in takes]
        recognizer = load_recognizer(asr, compute, language)
        if not every_pair:  # Loading is not timed.
            recognizer.transcribe([waves[0][:MODEL_SAMPLE_RATE]], language)
        run = timed(recognizer.transcribe, waves, language)
        audio_s, busy_s = audio_s + sum(map(len, waves)) / MODEL_SAMPLE_RATE, busy_s + run.seconds
        heard = [" ".join(word.text for word in words) for words in run.output]
        pairs = [(take.text, text, language) for take, text in zip(takes, heard, strict=True)]
        show(f"{language} {name}", pairs)
        every_pair += pairs
    show("all", every_pair)
    speed = f"{audio_s / busy_s:.1f}x real time once loaded"
    print(f"{audio_s:.0f} s of audio at {speed}; peak {run.peak_gb:.1f} GB")


def report_languages(data: Path, compute: ComputeSettings) -> None:
    rows = map(json.loads, (data / "scores/clip_scores.jsonl").read_text("utf-8").splitlines())
    scored = [Take(data / f"scores/audio/{row['id']}.mp3", row["language"]) for row in rows]
    takes = read_takes(data / "speech") + scored + read_takes(data / "emotion")[1::14]
    recordings = [recording_of(take) for take in takes if take.path.exists()]
    detect = partial(language_of, compute=compute)
    run = timed(
        list, ModelClient.local(compute).run_batched(detect, recordings, lambda each: each.info.duration_s)
    )
    print(f"{run.seconds / len(recordings):.2f} s a clip")
    results = list(zip(recordings, run.output, strict=True))
    for long, title in ((True, "over 3 s"), (False, "up to 3 s")):
        group = [(each, found) for each, found in results if (each.info.duration_s > 3) == long]
        wrong = [(each, found) for each, found in group if found != each.language]
        print(f"{title}: {len(group) - len(wrong)} of {len(group)} right")
        for each, found in wrong:
            print(f"  {Path(each.audio.path).name}: {each.language} taken for {found}")
    sent = [found in PARAKEET_LANGUAGES for each, found in results if each.language not in PARAKEET_LANGUAGES]
    print(f"{sum(sent)} of {len(sent)} clips in languages that Parakeet lacks were sent to it")


if __name__ == "__main__":
    with command_line(__doc__, **OPTIONS) as arguments:
        compute = ComputeSettings(precision=arguments.precision)
        if arguments.parts == "languages":
            report_languages(arguments.data, compute)
        elif arguments.whisper:
            report_words(arguments.data, AsrSettings(whisper_model=arguments.whisper), compute, ["ja", "zh"])
        else:
            report_words(arguments.data, AsrSettings(), compute, ["de", "en", "fr"])
