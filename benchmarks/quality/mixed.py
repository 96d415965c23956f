"""Audio that would give a wrong row: another language, music, a copy of a take, a narrow band.

Usage: python benchmarks/mixed_quality.py DATA_FOLDER [PART...]
"""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.quality import speaker_cases as cases
from benchmarks.quality.conversation import run
from benchmarks.quality.speaker import SEED, Line, corpus, print_parts, share
from benchmarks.quality.speaker_cases import Take
from mosscap_assets.captioning.clips.quality import LIKELY_MUSIC
from mosscap_assets.captioning.phrases.instruction import NARROW_HZ
from mosscap_assets.fitting.shipped.music import composed
from mosscap_assets.fitting.shipped.music import excerpt
from mosscap_assets.fitting.dataset.augmentation import mix_at_snr
from mosscap_resources.asr.language_id.detection import detect_language
from mosscap_resources.asr.parakeet.backend import LANGUAGES
from mosscap_resources.audio.decode import inspect_audio, stream_audio
from mosscap_resources.audio.duplicates import find_originals
from mosscap_resources.audio.spectral_analysis import FINGERPRINT
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import AudioInfo, AudioRef
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.probe import scorer as probe
from mosscap_resources.text.languages import language_name


def report(data: Path) -> list[Line]:
    takes = cases.read_takes(data)
    return [line for part in PARTS for line in part(takes)]


def drawn(takes: Sequence[Take], count: int) -> list[Take]:
    return [takes[index] for index in np.random.default_rng(SEED).permutation(len(takes))[:count]]


def languages(takes: list[Take]) -> list[Line]:
    european = drawn([take for take in corpus(takes, "commonvoice") if take.language in LANGUAGES], 50)
    accented = drawn(corpus(takes, "speechocean"), 50)
    rows = [row for take in european + accented for row in run(cases.alone(take)).rows if row.text]
    named = []
    for take in european[:20]:
        wrong = run(replace(cases.alone(take), language="fr" if take.language == "de" else "de"))
        named.append(
            all(language_name(take.language) in (row.detail or "") for row in wrong.rows if row.text)
        )
    return [
        (
            "Sentences rejected under their right language",
            share([r.rejected == RejectionReason.OTHER_LANGUAGE for r in rows]),
            "<= 2%",
        ),
        ("Files under a wrong language, rejected by the right name", share(named), ""),
        *_one_file_of_three(takes),
        ("Detected rightly: Parakeet's languages", share([*map(_is_detected, european)]), ""),
        ("Detected rightly: English with a Mandarin accent", share([*map(_is_detected, accented)]), ""),
    ]


def _one_file_of_three(takes: list[Take]) -> Iterator[Line]:
    spoken = [
        take for take in corpus(takes, "commonvoice", "librispeech") if take.language in ("de", "fr", "en")
    ]
    own = [drawn([take for take in spoken if take.language == code], 8) for code in ("de", "fr", "en")]
    exported: dict[bool, list[bool]] = {True: [], False: []}
    for number, label in enumerate(("de", "fr", "en", "en")):
        script = [each[index] for index in (2 * number, 2 * number + 1) for each in own]
        case = replace(cases.splice(script, np.random.default_rng(number), trim=False), language=label)
        clips = run(case).layout.clips
        for take, turn in zip(script, case.truth, strict=True):
            middle_s = (turn.start_s + turn.end_s) / 2
            exported[take.language == label].append(any(c.start_s < middle_s < c.end_s for c in clips))
    yield (
        "German, French and English in one file: other languages' takes exported",
        share(exported[False]),
        "none",
    )
    yield "The same: the recording's own language's takes exported", share(exported[True]), ""


def _is_detected(take: Take) -> bool:
    audio = AudioRef(str(take.path))
    try:
        return detect_language(audio, inspect_audio(audio), ComputeSettings()) == take.language
    except BadRecording:
        return False


def music(takes: list[Take]) -> list[Line]:
    """Nothing of these sets is in the fit. `fit_music.py` gives the figures for real pieces."""
    model, rng = probe.load(probe.ProbeSettings(), ComputeSettings()), np.random.default_rng(SEED)
    unseen = drawn(corpus(takes, "emodb", "emodb_2s"), 150) + corpus(takes, "ljspeech", "fleurs", "thorsten")
    waves = [cases.wave_of(take.path)[: 10 * RATE] for take in unseen]
    lines = [
        ("Clean speech taken for music", share(np.array(model.score(waves).music) > LIKELY_MUSIC), "<= 2%")
    ]
    for under_db in (14, 20):
        beds = [mix_at_snr(wave, excerpt(composed(rng), len(wave), rng), under_db) for wave in waves[::3]]
        found = np.array(model.score(beds).music) > LIKELY_MUSIC
        lines.append((f"Generated music {under_db} dB under the speech found", share(found), ""))
    return lines


def copies(takes: list[Take]) -> list[Line]:
    spoken = [take for take in takes if take.language]
    infos = {take: inspect_audio(AudioRef(str(take.path))) for take in spoken}
    prints, chosen = [info.fingerprint for info in infos.values()], drawn(spoken, 100)
    alone = find_originals(prints) != np.arange(len(prints))
    lines = [("Different takes taken for copies", share(alone), "<= 2%")]
    made = [dict(_copies_of(take, infos[take])) for take in chosen]
    for kind in made[0]:
        originals = find_originals(prints + [each[kind].fingerprint for each in made])[len(prints) :]
        found = [spoken.index(take) == index for take, index in zip(chosen, originals, strict=True)]
        lines.append((f"Copies found: {kind}", share(found), ""))
    return [
        *lines,
        (
            "Narrow band: 8 kHz at 44.1 kHz",
            share([e["8 kHz at 44.1 kHz"].bandwidth_hz < NARROW_HZ for e in made]),
            "",
        ),
        (
            "Narrow band: the files as they are",
            share([i.bandwidth_hz < NARROW_HZ for i in infos.values()]),
            "",
        ),
        *_search_times(prints),
    ]


def _copies_of(take: Take, info: AudioInfo) -> Iterator[tuple[str, AudioInfo]]:
    wave = np.concatenate(list(stream_audio(AudioRef(str(take.path)), info.mix, 44_100)))
    kinds = {
        "MP3, 10 dB down": ("mp3", wave * 0.316),
        "0.4 s of silence in front": ("flac", np.pad(wave, (17_640, 0))),
        "8 kHz at 44.1 kHz": (
            "wav",
            soxr.resample(soxr.resample(wave, 44_100, 8000), 8000, 44_100).clip(-1, 1),
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        for kind, (suffix, copy) in kinds.items():
            soundfile.write(path := f"{folder}/copy.{suffix}", copy, 44_100)
            yield kind, inspect_audio(AudioRef(path))


def _search_times(prints: list[bytes]) -> Iterator[Line]:
    """Each made-up take is a blend of three real ones. One in ten is then given again."""
    real, rng = np.frombuffer(b"".join(prints), FINGERPRINT), np.random.default_rng(SEED)
    for count in (10_000, 100_000):
        made, parents = np.zeros(count, FINGERPRINT), real[rng.integers(len(real), size=(3, count))]
        made["pattern"] = (parents["pattern"].sum(axis=0) / 2).clip(-127, 127)
        made["spread_s"] = parents["spread_s"].mean(axis=0)
        made[-count // 10 :] = made[: count // 10]
        given, started = [each.tobytes() for each in made], time.process_time()
        found = np.sum(find_originals(given) != np.arange(count))
        yield (
            f"CPU seconds to search {count:,} recordings",
            f"{time.process_time() - started:.2f}; {found:,} copies",
            "",
        )


PARTS = (languages, music, copies)

if __name__ == "__main__":
    print_parts(PARTS)
