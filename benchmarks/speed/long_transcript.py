"""CPU time and memory of fitting a transcript to ten hours of speech, against one hour.

    python -m benchmarks.speed.long_transcript

The speech is made up: words of Zipf's frequencies, of which a stand-in for the ASR gets one in 25 wrong.
Reading the audio is measured by long_recording.py. Each case has a process of its own.
"""

import time

import numpy as np

from benchmarks.dressing import as_ebook, as_subtitles
from benchmarks.running import in_own_process, own_peak_gb
from mosscap_assets.alignment.timing.level_profile import LevelProfile
from mosscap_assets.alignment.tokens import Token
from mosscap_assets.alignment.transcripts.merging import apply_transcript
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.client import Job, ModelClient, completed
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import AudioInfo, AudioRef, Recording, Span

WORD_S = 0.4
CASES = ("plain text", "e-book", "subtitles", "one minute looped", "another recording's")


def made_up(count: int, rng: np.random.Generator) -> list[str]:
    syllables = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
    vocabulary = np.random.default_rng(0).choice(syllables, (20_000, 3))
    words = ["".join(vocabulary[rank % 20_000][: 2 + (rank > 30)]) for rank in rng.zipf(1.2, count)]
    return [word.title() if at % 15 == 0 else word + "." * (at % 15 == 14) for at, word in enumerate(words)]


def all_alike(queries: list[tuple[Span, list[str]]]) -> Job[list[list[float]]]:
    """Stands in for the model's scores."""
    return completed([[0.0] * len(texts) for _, texts in queries])


def measure(case: str, hours: int) -> tuple[float, float, float]:
    """CPU seconds, megabytes added to the peak, and the share of words kept."""
    rng, count = np.random.default_rng(1), round(hours * 3600 / WORD_S)
    words = made_up(150, rng) * (count // 150) if case == "one minute looped" else made_up(count, rng)
    said = [word[:-2] + "x" if rng.random() < 0.04 else word for word in words]
    heard = [Token(word, at * WORD_S, (at + 1) * WORD_S, confidence=1.0) for at, word in enumerate(said)]
    text, cues = " ".join(made_up(count, rng) if case == "another recording's" else words), None
    if case in ("e-book", "one minute looped"):
        text = as_ebook(text, rng)
    elif case == "subtitles":
        cues = as_subtitles([(word, at * WORD_S) for at, word in enumerate(words)], 0.5, rng)
        text = "\n".join(cue.text for cue in cues)
    info, nothing = AudioInfo(count * WORD_S, 16_000, (1.0,), False), np.zeros(0)
    recording = Recording("long", AudioRef("long"), info, "en", text, cues=cues)

    before_gb, start = own_peak_gb(), time.process_time()
    try:
        job = apply_transcript(heard, recording, LevelProfile(info.duration_s, *[nothing] * 5), all_alike)
        tokens = ModelClient.local(ComputeSettings()).run(job)
    except BadRecording:
        tokens = []
    seconds = time.process_time() - start
    return seconds, 1000 * (own_peak_gb() - before_gb), sum(not token.rejected for token in tokens) / count


if __name__ == "__main__":
    for case in CASES:
        (short_s, _, _), (long_s, megabytes, kept) = (
            in_own_process(measure, case, hours) for hours in (1, 10)
        )
        cost = f"{long_s:.1f} s, {long_s / short_s:.1f} times 1 h; +{megabytes:.0f} MB"
        print(f"{case:20} 10 h: {cost}; {kept:.1%} kept")
