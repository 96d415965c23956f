"""Transcription errors, speed and language detection on the recordings in the data folder.

python benchmarks/asr_quality.py DATA words [--precision float32] [--whisper MODEL]
python benchmarks/asr_quality.py DATA languages
"""

import argparse
import json
import resource
import sys
import time
import unicodedata
from collections import defaultdict
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Levenshtein

from mosscap_resources.asr.language_id.detection import detect_language
from mosscap_resources.asr.parakeet.backend import LANGUAGES as PARAKEET_LANGUAGES
from mosscap_resources.asr.registry import AsrSettings, load_recognizer
from mosscap_resources.asr.whisper.backend import UNSPACED
from mosscap_resources.audio.decode import inspect_audio, load_audio
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.batching import MAX_BATCH_ITEMS
from mosscap_resources.inference.client import together
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE, AudioRef

Clip = dict[str, Any]


def read_clips(manifest: Path) -> list[Clip]:
    clips = [json.loads(line) for line in manifest.read_text(encoding="utf-8").splitlines()]
    for clip in clips:
        clip.setdefault("set", manifest.parent.name)
        clip["path"] = manifest.parent / (clip.get("audio") or f"audio/{clip['id']}.mp3")
    return [clip for clip in clips if clip["path"].exists()]


def units(text: str, language: str) -> list[str]:
    """Words without case or punctuation; characters where the script has no spaces."""
    folded = unicodedata.normalize("NFKC", text).casefold().replace("'", "").replace("’", "")
    words = "".join(each if each.isalnum() else " " for each in folded).split()
    return list("".join(words)) if language in UNSPACED else words


def report_words(data: Path, asr: AsrSettings, compute: ComputeSettings, languages: list[str]) -> None:
    groups = defaultdict(list)
    for clip in read_clips(data / "speech/manifest.jsonl"):
        if clip["set"] in ("ljspeech", "fleurs", "commonvoice", "thorsten") and clip["language"] in languages:
            groups[clip["language"], clip["set"]].append(clip)
    all_errors = all_units = 0
    audio_s = busy_s = 0.0
    for number, ((language, name), clips) in enumerate(sorted(groups.items())):
        waves = [load_audio(clip["path"]) for clip in clips]
        recognizer = load_recognizer(asr, compute, language)
        if number == 0:
            recognizer.transcribe([waves[0][:MODEL_SAMPLE_RATE]], language)
        started = time.perf_counter()
        transcripts = recognizer.transcribe(waves, language)
        busy_s += time.perf_counter() - started
        audio_s += sum(map(len, waves)) / MODEL_SAMPLE_RATE
        written = [units(clip["text"], language) for clip in clips]
        heard = [units(" ".join(word.text for word in words), language) for words in transcripts]
        errors, count = sum(map(Levenshtein.distance, written, heard)), sum(map(len, written))
        all_errors, all_units = all_errors + errors, all_units + count
        print(f"{language} {name:12} {errors:3} errors in {count:4}  {errors / count:.1%}", flush=True)
    print(f"all             {all_errors:3} errors in {all_units:4}  {all_errors / all_units:.1%}")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{audio_s:.0f} s of audio at {audio_s / busy_s:.1f}x real time once loaded; peak {peak / 1e9:.1f} GB"
    )


def report_languages(data: Path, compute: ComputeSettings) -> None:
    clips = read_clips(data / "speech/manifest.jsonl") + read_clips(data / "scores/clip_scores.jsonl")
    clips += read_clips(data / "emotion/manifest.jsonl")[1::14]

    def examine(clip: Clip) -> Clip:
        ref = AudioRef(str(clip["path"]))
        info = inspect_audio(ref)
        try:
            found = detect_language(ref, info, compute) or "no speech"
        except BadRecording as error:
            found = error.reason
        return clip | {"long": info.duration_s > 3, "found": found}

    started = time.perf_counter()
    groups = (clips[at : at + MAX_BATCH_ITEMS] for at in range(0, len(clips), MAX_BATCH_ITEMS))
    clips = [clip for group in groups for clip in together(examine, group, compute)]
    print(f"{(time.perf_counter() - started) / len(clips):.2f} s a clip")
    for long, title in ((True, "over 3 s"), (False, "up to 3 s")):
        group = [clip for clip in clips if clip["long"] == long]
        wrong = [clip for clip in group if clip["found"] != clip["language"]]
        print(f"{title}: {len(group) - len(wrong)} of {len(group)} right")
        for clip in wrong:
            print(f"  {clip['path'].name}: {clip['language']} taken for {clip['found']}")
    foreign = [clip for clip in clips if clip["language"] not in PARAKEET_LANGUAGES]
    misrouted = sum(clip["found"] in PARAKEET_LANGUAGES for clip in foreign)
    print(f"{misrouted} of {len(foreign)} clips in languages that Parakeet lacks were sent to it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("report", choices=["words", "languages"])
    parser.add_argument("--precision", choices=["fast", "float32"], default="fast")
    parser.add_argument("--whisper", metavar="MODEL", help="transcribe Chinese and Japanese with this model")
    arguments = parser.parse_args()
    compute = ComputeSettings(precision=arguments.precision)
    if arguments.report == "languages":
        report_languages(arguments.data, compute)
    elif arguments.whisper:
        report_words(arguments.data, AsrSettings(whisper_model=arguments.whisper), compute, ["ja", "zh"])
    else:
        report_words(arguments.data, AsrSettings(), compute, ["de", "en", "fr"])


if __name__ == "__main__":
    main()
