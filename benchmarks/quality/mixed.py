"""Audio that would give a wrong row: another language, music, a copy of a take, a narrow band."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.figures import Figures, share, shuffled
from benchmarks.quality import speaker_cases as cases
from benchmarks.quality.aligning import CLIENT, language_of, recording_of
from benchmarks.quality.conversation import run
from benchmarks.quality.speaker_cases import SEED
from benchmarks.running import timed
from mosscap_assets.captioning.clips.quality import LIKELY_MUSIC
from mosscap_assets.captioning.phrases.instruction import NARROW_HZ
from mosscap_assets.fitting.dataset.augmentation import mix_at_snr
from mosscap_assets.fitting.shipped.corpus import Take, all_takes, wave_of
from mosscap_assets.fitting.shipped.music import composed, excerpt
from mosscap_resources.asr.parakeet.backend import LANGUAGES
from mosscap_resources.audio.decode import inspect_audio, stream_audio
from mosscap_resources.audio.duplicates import find_originals
from mosscap_resources.audio.spectral_analysis import FINGERPRINT
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import MODEL_SAMPLE_RATE as RATE
from mosscap_resources.records import AudioInfo, AudioRef
from mosscap_resources.rejections import RejectionReason
from mosscap_resources.scorers.probe import scorer as probe
from mosscap_resources.text.languages import language_name


def drawn(takes: Sequence[Take], count: int) -> list[Take]:
    return shuffled(takes, SEED)[:count]


def languages(data: Path, scratch: Path) -> Figures:
    european = drawn([take for take in all_takes(data, "commonvoice") if take.language in LANGUAGES], 50)
    accented = drawn(all_takes(data, "speechocean"), 50)
    rows = [row for take in european + accented for row in run(cases.alone(take)).rows if row.text]
    named = []
    for take in european[:20]:
        wrong = run(replace(cases.alone(take), language="fr" if take.language == "de" else "de"))
        named.append(all(language_name(take.language) in (r.detail or "") for r in wrong.rows if r.text))
    rejected = (row.rejected == RejectionReason.OTHER_LANGUAGE for row in rows)
    yield "Sentences rejected under their right language", share(rejected), "<= 2%"
    yield "Files under a wrong language, rejected by the right name", share(named), ""
    yield from _one_file_of_three(all_takes(data, "commonvoice", "librispeech"))
    yield "Detected rightly: Parakeet's languages", share(map(_is_detected, european)), ""
    yield "Detected rightly: English with a Mandarin accent", share(map(_is_detected, accented)), ""


def _one_file_of_three(takes: list[Take]) -> Figures:
    own = [drawn([take for take in takes if take.language == code], 8) for code in ("de", "fr", "en")]
    exported: dict[bool, list[bool]] = {True: [], False: []}
    for number, label in enumerate(("de", "fr", "en", "en")):
        script = [each[index] for index in (2 * number, 2 * number + 1) for each in own]
        case = replace(cases.splice(script, np.random.default_rng(number), trim=False), language=label)
        clips = run(case).layout.clips
        for take, turn in zip(script, case.truth, strict=True):
            middle_s = (turn.start_s + turn.end_s) / 2
            exported[take.language == label].append(any(c.start_s < middle_s < c.end_s for c in clips))
    others = share(exported[False])
    yield "German, French and English in one file: other languages' takes exported", others, "none"
    yield "The same: the recording's own language's takes exported", share(exported[True]), ""


def _is_detected(take: Take) -> bool:
    return CLIENT.run(language_of(recording_of(take))) == take.language


def music(data: Path, scratch: Path) -> Figures:
    """Nothing of these sets is in the fit. Rebuilding the head gives the figures for real pieces."""
    model, rng = probe.load(probe.ProbeSettings(), ComputeSettings()), np.random.default_rng(SEED)
    unseen = drawn(all_takes(data, "emodb", "emodb_2s"), 150)
    unseen += all_takes(data, "ljspeech", "fleurs", "thorsten")
    waves = [wave_of(take.path)[: 10 * RATE] for take in unseen]
    yield "Clean speech taken for music", share(np.array(model.score(waves).music) > LIKELY_MUSIC), "<= 2%"
    for under_db in (14, 20):
        beds = [mix_at_snr(wave, excerpt(composed(rng), len(wave), rng), under_db) for wave in waves[::3]]
        found = np.array(model.score(beds).music) > LIKELY_MUSIC
        yield f"Generated music {under_db} dB under the speech found", share(found), ""


def copies(data: Path, scratch: Path) -> Figures:
    spoken = [take for take in all_takes(data) + cases.emolia(data) if take.language]
    infos = {take: inspect_audio(AudioRef(str(take.path))) for take in spoken}
    prints, chosen = [info.fingerprint for info in infos.values()], drawn(spoken, 100)
    alone = find_originals(prints) != np.arange(len(prints))
    yield "Different takes taken for copies", share(alone), "<= 2%"
    made = [dict(_copies_of(take, infos[take])) for take in chosen]
    for kind in made[0]:
        originals = find_originals(prints + [each[kind].fingerprint for each in made])[len(prints) :]
        found = [spoken.index(take) == index for take, index in zip(chosen, originals, strict=True)]
        yield f"Copies found: {kind}", share(found), ""
    narrow = [each["8 kHz at 44.1 kHz"] for each in made]
    for name, group in (("8 kHz at 44.1 kHz", narrow), ("the files as they are", infos.values())):
        yield f"Narrow band: {name}", share(info.bandwidth_hz < NARROW_HZ for info in group), ""
    yield from _search_times(prints)


def _copies_of(take: Take, info: AudioInfo) -> Iterator[tuple[str, AudioInfo]]:
    wave = np.concatenate(list(stream_audio(AudioRef(str(take.path)), info.mix, 44_100)))
    narrow = soxr.resample(wave, 44_100, 8000)
    kinds = {
        "MP3, 10 dB down": ("mp3", wave * 0.316),
        "0.4 s of silence in front": ("flac", np.pad(wave, (17_640, 0))),
        "8 kHz at 44.1 kHz": ("wav", soxr.resample(narrow, 8000, 44_100).clip(-1, 1)),
    }
    with tempfile.TemporaryDirectory() as folder:
        for kind, (suffix, copy) in kinds.items():
            soundfile.write(path := f"{folder}/copy.{suffix}", copy, 44_100)
            yield kind, inspect_audio(AudioRef(path))


def _search_times(prints: list[bytes]) -> Figures:
    """Each made-up take is a blend of three real ones. One in ten is then given again."""
    real, rng = np.frombuffer(b"".join(prints), FINGERPRINT), np.random.default_rng(SEED)
    for count in (10_000, 100_000):
        made, parents = np.zeros(count, FINGERPRINT), real[rng.integers(len(real), size=(3, count))]
        made["pattern"] = (parents["pattern"].sum(axis=0) / 2).clip(-127, 127)
        made["spread_s"] = parents["spread_s"].mean(axis=0)
        made[-count // 10 :] = made[: count // 10]
        search = timed(find_originals, [each.tobytes() for each in made])
        result = f"{search.cpu_seconds:.2f}; {np.sum(search.output != np.arange(count)):,} copies"
        yield f"CPU seconds to search {count:,} recordings", result, ""


SECTIONS = (languages, music, copies)
