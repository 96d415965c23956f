import numpy as np
import pytest

from mosscap_resources.dsp.prosody import measure_prosody
from mosscap_resources.text.syllables import syllables

RATE = 16_000
TEXT = "la la la la la la la la la la"


def voice(seconds=2.0, hz=(200, 200), level_db=-20.0):
    phase = 2 * np.pi * np.cumsum(np.geomspace(*hz, round(seconds * RATE))) / RATE
    wave = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, 12))
    return wave / wave.std() * 10 ** (level_db / 20)


def measured(*pieces, text=TEXT):
    wave = np.concatenate([np.zeros(RATE // 5), *pieces, np.zeros(RATE // 5)])
    noise = np.random.default_rng(0).normal(0, 1e-4, len(wave))
    return measure_prosody((wave + noise).astype(np.float32), text, "en")


def test_measures_are_in_real_units():
    found = measured(voice(hz=(100, 200), level_db=-30))
    assert found.pitch == pytest.approx(6, abs=0.2)
    assert found.range == pytest.approx(9.6, abs=0.4)
    assert found.loudness == pytest.approx(-30, abs=0.5)
    assert found.pace == pytest.approx(5, abs=0.3)


def test_a_pause_is_neither_slow_nor_quiet():
    whole, paused = measured(voice()), measured(voice(1), np.zeros(RATE), voice(1))
    assert paused.pace == pytest.approx(whole.pace, rel=0.07)
    assert paused.loudness == pytest.approx(whole.loudness, abs=0.3)


def test_each_change_moves_its_own_measure_alone():
    plain = np.array(measured(voice()))
    assert np.array(measured(voice(level_db=-11))) - plain == pytest.approx([0, 0, 0, 9], abs=0.1)
    assert np.array(measured(voice(hz=(100, 100)))) - plain == pytest.approx([0, -12, 0, 0], abs=0.3)
    assert np.array(measured(voice(4))) - plain == pytest.approx([-2.5, 0, 0, 0], abs=0.2)


def test_what_cannot_be_told_is_none():
    assert measure_prosody(np.zeros(RATE, np.float32), TEXT, "en") == (None,) * 4
    whisper = measured(np.random.default_rng(1).normal(0, 0.05, 2 * RATE))
    assert (whisper.pitch, whisper.range) == (None, None) and whisper.pace and whisper.loudness
    word = measured(voice(0.3), text="No!")
    assert (word.pace, word.range) == (None, None) and word.pitch
    assert measured(voice(), text="It was 1,455,212 or so.").pace is None


@pytest.mark.parametrize(
    ("text", "language", "count"),
    [
        ("The ferry left the harbour just after six.", "en", 11),
        ("Mist, wieder nichts geschafft!", "de", 6.5),
        ("Никто не пришёл на вокзал.", "ru", 8.5),
        ("今天天气很好。", "zh", 6),
        ("きょうは天気がいい。", "ja", 9),
        ("Nobody ran", "en", 4),
        ("привет", "ru", 2),
        ("안녕하세요", "ko", 5),
        ("გამარჯობა", "ka", 4.5),
    ],
)
def test_syllables_are_counted_in_any_script(text, language, count):
    assert syllables(text, language) == pytest.approx(count, rel=0.15)
