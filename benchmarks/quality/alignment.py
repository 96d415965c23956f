"""Word error rate, pauses, cut points and quality control, measured through align() on real speech."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.figures import Figures, share, shuffled, word_errors
from benchmarks.quality.aligning import aligned, kept_share, recording_of, saved, timed_words
from mosscap_assets.alignment.sentence import Sentence
from mosscap_assets.fitting.dataset.augmentation import mix_at_snr
from mosscap_assets.fitting.shipped.corpus import Take, all_takes, read_takes
from mosscap_resources.audio.decode import load_audio
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import Wave

PAUSES_S = (0.3, 0.5, 0.8, 1.1, 1.4, 2.0, 2.5)
TIMING_TOLERANCE_S = 0.05
SEED = 2
CLIPS_PER_EMOTION = 40
CLIPS_PER_NOISE = 20


def word_error_rate(data: Path, scratch: Path) -> Figures:
    takes = read_takes(data / "speech", "ljspeech")
    heard = [" ".join(row.text for row in rows) for rows in align_takes(takes)]
    errors, count = word_errors((take.text, text, "en") for take, text in zip(takes, heard, strict=True))
    yield "Word error rate, LJSpeech", f"{errors / count:.1%}", "<= 6%"


def pauses(data: Path, scratch: Path) -> Figures:
    """Clips cut to their first and last word, joined by known silences."""
    rng = np.random.default_rng(0)
    clips = []
    for clip in read_takes(data / "speech", "ljspeech")[:8]:
        words = timed_words(clip)
        start, stop = round(words[0].start_s * RATE), round(words[-1].end_s * RATE)
        clips.append((load_audio(clip.path)[start:stop], words))
    backgrounds = {"silence": (0.0, 1.0), "room tone": (0.003, 1.0), "room tone, 40 dB down": (0.003, 0.01)}
    for name, (tone, gain) in backgrounds.items():
        parts, gaps, spoken, time_s = [], [], [], 0.0
        for (wave, words), pause_s in zip(clips, (*PAUSES_S, 0.0), strict=True):
            shift_s = time_s - words[0].start_s
            spoken += [(word.start_s + shift_s, word.end_s + shift_s) for word in words]
            parts += [wave, np.zeros(round(pause_s * RATE), np.float32)]
            time_s += len(wave) / RATE + pause_s
            gaps.append((time_s - pause_s / 2, pause_s))
        joined = np.concatenate(parts)
        recorded = gain * (joined + tone * coloured_noise(rng, len(joined), 1))
        [rows] = align_takes([saved(recorded, "en", scratch / "pauses.wav")])
        found = [(row.end_s, row.pause_after_s) for row in rows if row.pause_after_s]
        found += [(pause.start_s, pause.duration_s) for row in rows for pause in row.pauses]
        errors = [
            abs(measured - pause_s)
            for middle_s, pause_s in gaps[:-1]
            for end_s, measured in found
            if end_s < middle_s < end_s + measured
        ]
        true_gaps = [(end_s, start_s) for (_, end_s), (start_s, _) in pairwise(spoken) if start_s > end_s]
        invented = sum(
            not any(start_s < end_s + measured / 2 < stop_s for start_s, stop_s in true_gaps)
            for end_s, measured in found
            if measured >= 0.25
        )
        measured_text = f"{len(errors)} of 7 written, at most {max(errors):.2f} s off; {invented} invented"
        yield f"Known pauses over {name}", measured_text, "within 0.1 s; none invented"


def cut_points(data: Path, scratch: Path) -> Figures:
    """Sentences are capped at 3 s here, which forces far more cuts than the defaults make."""
    clips = read_takes(data / "speech", "ljspeech", "mfa")
    depths, edges, misplaced = [], 0, 0
    for clip, rows in zip(clips, align_takes(clips, max_sentence_s=3, recheck="none"), strict=True):
        words = timed_words(clip)
        cuts = [row.cut_end_s for row in rows if row.clean_cut_after] + [rows[0].cut_start_s]
        cuts += [row.cut_start_s for before, row in pairwise(rows) if before.clean_cut_after]
        depths += [max(min(cut - word.start_s, word.end_s - cut) for word in words) for cut in cuts]
        for before, row in pairwise(rows):
            if before.clean_cut_after and before.text and row.text:
                later = next(at for at, w in enumerate(words) if w.start_s + w.end_s > 2 * row.cut_start_s)
                edges += 1
                misplaced += words_of(row.text)[0] == words[later - 1].text != words[later].text
                misplaced += words_of(before.text)[-1] == words[later].text != words[later - 1].text
    inside = sum(depth > TIMING_TOLERANCE_S for depth in depths)
    yield f"Cut points over {TIMING_TOLERANCE_S} s inside a word", f"{inside} of {len(depths)}", "none"
    yield "Cuts with a word written on the wrong side", f"{misplaced} of {edges}", "none"


def cut_off(data: Path, scratch: Path) -> Figures:
    def found(waves: Iterable[Wave]) -> str:
        files = [saved(wave, "en", scratch / f"cut{at}.wav") for at, wave in enumerate(waves)]
        results = align_takes(files, check_language=False)
        return share([any(row.rejected == "truncated" for row in rows) for rows in results])

    takes = read_takes(data / "speech", "ljspeech", "mfa")
    timed = [(load_audio(take.path), timed_words(take)) for take in takes]
    halved = (
        wave[max(0, stop - 4 * RATE) : stop]
        for wave, words in timed
        for word in words[3:]
        if word.end_s - word.start_s > 0.25 and (stop := round((word.start_s + word.end_s) / 2 * RATE))
    )
    tight = (wave[: round(words[-1].end_s * RATE)] for wave, words in timed)
    whole = [*read_takes(data / "voices", "commonvoice", "speechocean"), *read_takes(data / "emotion")][1::12]
    yield "Files that end in the middle of a word, found", found(halved), ""
    yield "Files trimmed to their last word, taken for cut off", found(tight), "<= 2%"
    yield "Whole files taken for cut off", found(load_audio(take.path) for take in whole), "<= 2%"


def clean_speech(data: Path, scratch: Path) -> Figures:
    read = read_takes(data / "speech", "ljspeech", "fleurs", "librivox", "mfa", "thorsten")
    read = [clip for clip in read if clip.language in ("en", "de", "fr")]
    shares = [kept_share(rows) for rows in align_takes(read)]
    whisper = shares[[clip.emotion for clip in read].index("whisper")]
    yield f"Read and spontaneous speech kept ({len(read)} recordings)", f"{np.mean(shares):.0%}", ">= 90%"
    yield "Whisper kept (1 recording)", f"{whisper:.0%}", "kept"
    for name, clips in (("EmoDB", all_takes(data, "emodb")), ("CREMA-D", all_takes(data, "cremad"))):
        kept = {}
        for emotion in sorted({clip.emotion for clip in clips}):
            chosen = shuffled([clip for clip in clips if clip.emotion == emotion], SEED)[:CLIPS_PER_EMOTION]
            kept[emotion] = float(np.mean([kept_share(rows) for rows in align_takes(chosen)]))
        worst = min(kept, key=kept.__getitem__)
        against = f"{worst} {kept[worst]:.0%}, neutral {kept['neutral']:.0%}"
        yield f"{name} kept", f"{np.mean(list(kept.values())):.0%}", ">= 90%"
        yield f"{name}, least kept emotion", against, "within 10 points"


def noisy_speech(data: Path, scratch: Path) -> Figures:
    rng = np.random.default_rng(1)
    speech = read_takes(data / "speech", "ljspeech", "emodb", "fleurs")
    speech = [clip for clip in speech if clip.language in ("en", "de")]
    talkers = [load_audio(clip.path) for clip in shuffled(speech, SEED)[:30]]
    noises: dict[str, Callable[[int], Wave]] = {
        "white noise": lambda size: coloured_noise(rng, size, 0),
        "pink noise": lambda size: coloured_noise(rng, size, 1),
        "babble": lambda size: babble(rng, size, talkers),
        "music": lambda size: chords(rng, size),
        "hum": lambda size: tones(np.array([50.0]), size),
    }
    for name, noise in noises.items():
        noisy = []
        for index in rng.choice(len(speech), CLIPS_PER_NOISE, replace=False):
            wave = load_audio(speech[index].path)
            mixed = mix_at_snr(wave, noise(len(wave)), 0) / 3
            noisy.append(saved(mixed, speech[index].language, scratch / f"{index}.wav"))
        shares = [kept_share(rows) for rows in align_takes(noisy)]
        yield f"Speech in {name} at 0 dB rejected", f"{1 - np.mean(shares):.0%}", ">= 90%"


SECTIONS = (word_error_rate, pauses, cut_points, cut_off, clean_speech, noisy_speech)


def align_takes(takes: Sequence[Take], **settings: object) -> list[list[Sentence]]:
    return aligned([recording_of(take) for take in takes], **settings)


def words_of(text: str) -> list[str]:
    return re.findall(r"[\w']+", text.lower())


def coloured_noise(rng: np.random.Generator, size: int, slope: float) -> Wave:
    hertz = np.fft.rfftfreq(size, 1 / RATE).clip(20)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(size)) / hertz ** (slope / 2), size)
    return (noise / noise.std()).astype(np.float32)


def babble(rng: np.random.Generator, size: int, talkers: Sequence[Wave]) -> Wave:
    chosen = [talkers[index] for index in rng.choice(len(talkers), rng.integers(4, 9), replace=False)]
    rolled = [np.resize(np.roll(wave, rng.integers(len(wave))), size) / wave.std() for wave in chosen]
    return np.sum(rolled, axis=0)


def tones(pitches: np.ndarray, size: int) -> Wave:
    phase = 2 * np.pi * np.outer(pitches, np.arange(size) / RATE)
    harmonics = [np.sin(harmonic * phase).sum(axis=0) / harmonic for harmonic in (1, 2, 3)]
    return np.sum(harmonics, axis=0, dtype=np.float32)


def chords(rng: np.random.Generator, size: int) -> Wave:
    beat = RATE // 2
    fading = np.exp(-rng.uniform(0, 3) * np.arange(beat) / RATE)
    roots = rng.integers(-7, 12, size // beat + 1)
    triads = [tones(220 * 2 ** ((root + np.array([0, 4, 7])) / 12), beat) * fading for root in roots]
    return np.concatenate(triads)[:size]
