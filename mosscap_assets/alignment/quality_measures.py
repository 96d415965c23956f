"""The measures that quality control judges a sentence by."""

from functools import cache

import numpy as np
import regex
from langcodes import Language
from numpy.typing import NDArray

from mosscap_assets.alignment.timing.level_profile import FRAME_S, LevelProfile, Levels, frame
from mosscap_resources.dsp.levels import DIGITAL_SILENCE_DB, runs
from mosscap_resources.records import MODEL_SAMPLE_RATE, Span

_MAX_SNR_DB = 60.0
_MIN_CONTEXT = 200
_MAX_DIP_CORRECTION = 10 ** (8 / 10)
_HUM_ALLOWANCE_DB = 3.0
_FADE_FRAMES = 5
_DEEPEST_DIP_DB = 16.0
"""How far babble falls under its mean for 20 ms."""
_SCRIPT_PARTS = {"Hans": ["Han"], "Hant": ["Han"], "Jpan": ["Han", "Hira", "Kana"], "Kore": ["Hang", "Han"]}
_ALSO_WRITTEN_IN = {"sr": "Latn", "kk": "Latn", "bs": "Cyrl", "uz": "Cyrl", "az": "Cyrl", "pa": "Arab"}


def snr_db(profile: LevelProfile, span: Span) -> float | None:
    """The speech's level above its background, which shows in the quietest moments in and around it."""
    first, stop = frame(span.start_s), frame(span.end_s) + 1
    margin = max(30, (_MIN_CONTEXT - (stop - first)) // 2)
    around = slice(max(0, first - margin), stop + margin)
    # Far quieter surroundings were edited in, and say nothing of the noise under the speech.
    edited_db = DIGITAL_SILENCE_DB
    if stop - first >= _MIN_CONTEXT:
        edited_db = max(edited_db, float(np.quantile(profile.level_db[first:stop], 0.03)) - 15)
    audible = profile.level_db[around] > edited_db
    if audible.sum() < (10 if audible.all() else 100):
        return None

    # Babble and music are louder than their own dips, by about as much as those dips vary.
    dip, lull = np.quantile(_smoothed(profile.upper_band_db[around][audible], 5), [0.03, 0.25])
    noise = min(lull, dip * _MAX_DIP_CORRECTION)
    steady = np.quantile(_smoothed(profile.full_band_db[around][audible], 2), 0.02)
    if stop - first < _MIN_CONTEXT and len(pauses := _nearby_pauses(profile, first, stop)):
        # A few quick words may have no dip that reaches the background.
        noise = min(noise, np.median(_smoothed(profile.upper_band_db[pauses], 5)))
        steady = min(steady, np.quantile(_smoothed(profile.full_band_db[pauses], 2), 0.1))
    upper = _ratio_db(profile.upper_band_db[first:stop], noise)
    # Hum lies below that band and has no dips at all.
    usual = min(upper, _ratio_db(profile.full_band_db[first:stop], steady) + _HUM_ALLOWANCE_DB)
    return min(max(usual, _least_snr_db(profile, first, stop)), _MAX_SNR_DB)


def _least_snr_db(profile: LevelProfile, first: int, stop: int) -> float:
    """Fluent speech that is trimmed tightly shows its background only in one consonant's closure."""
    inside = slice(first + _FADE_FRAMES, stop - _FADE_FRAMES)
    if inside.stop - inside.start < 2 or profile.level_db[inside].min() <= DIGITAL_SILENCE_DB:
        return -_MAX_SNR_DB
    bands = (profile.upper_band_db[inside], profile.full_band_db[inside])
    return min(_ratio_db(levels, _smoothed(levels, 2).min()) for levels in bands) - _DEEPEST_DIP_DB


def _nearby_pauses(profile: LevelProfile, first: int, stop: int) -> list[int]:
    nearby = slice(max(0, first - 300), stop + 300)
    quiet = runs(~profile.speech[nearby] & (profile.level_db[nearby] > DIGITAL_SILENCE_DB)) + nearby.start
    return [index for begin, end in quiet.tolist() if end - begin >= 25 for index in range(begin, end)]


def _smoothed(levels_db: Levels, frames: int) -> NDArray[np.float64]:
    return np.convolve(10 ** (levels_db.astype(float) / 10), np.ones(frames) / frames, "valid")


def _ratio_db(levels_db: Levels, noise_power: float) -> float:
    return float(10 * np.log10(max(_smoothed(levels_db, 1).mean() / noise_power - 1, 0.1)))


def clipped_share(profile: LevelProfile, span: Span) -> float:
    counts = profile.at_ceiling[frame(span.start_s) : frame(span.end_s)]
    return float(max(counts.sum(), 0) / max(1, len(counts)) / (FRAME_S * MODEL_SAMPLE_RATE))


def in_wrong_script(text: str, language: str) -> bool:
    """Latin names turn up in every language; more than those in another script is an ASR gone astray."""
    own_script = _script_pattern(language)
    if own_script is None:
        return False
    letters = regex.findall(r"(?!\p{Common})\p{L}", text)
    foreign = own_script.sub("", "".join(letters))
    if regex.search(r"\P{Latin}", foreign):
        return True
    return len(foreign) > 0.8 * len(letters)


@cache
def _script_pattern(language: str) -> regex.Pattern[str] | None:
    script = Language.get(language).maximize().script
    if not script:
        return None
    names = [*_SCRIPT_PARTS.get(script, [script]), _ALSO_WRITTEN_IN.get(language)]
    return regex.compile("[" + "".join(rf"\p{{Script={name}}}" for name in names if name) + "]")
