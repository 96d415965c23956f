import polars as pl
import pytest

from mosscap_assets.captioning.clips.quality import LIKELY_MUSIC, with_lasting_music
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, mentions, recording, stored

CLEAN = {"RCQL": 5.0, "BKGN": 3.9}


def says(instruction, flaw):
    return any(phrase in instruction.lower() for phrase in getattr(LEXICON.words.flaws, flaw))


@pytest.mark.parametrize(
    ("measured", "flaw"), [({"p_music": 0.9}, "music"), ({"bandwidth_hz": 4200}, "narrowband")]
)
def test_every_variant_names_a_flaw_and_none_calls_the_clip_clean(measured, flaw):
    clip = stored(captioned(recording(line(), line(**measured), **CLEAN)))
    instructions = {render_variant(clip, n, AugmentSettings(), LEXICON)["instruction"] for n in range(80)}
    assert all(says(instruction, flaw) for instruction in instructions)
    assert not any(mentions(each, praise) for each in instructions for praise in ("RCQL+", "BKGN+"))


def test_ordinary_wideband_speech_has_none():
    [instruction] = captioned(recording(line(p_music=0.2, bandwidth_hz=7600), **CLEAN))["instruction"]
    assert mentions(instruction, "RCQL+") and not says(instruction, "music")
    assert not says(instruction, "narrowband")


def is_music(*chances, seconds=3.0, snr_db=20.0):
    rows = pl.DataFrame(
        {"p_music": chances, "recording_id": "a", "start_s": 0.0, "end_s": seconds, "snr_db": snr_db}
    )
    return (with_lasting_music(rows)["p_music"] > LIKELY_MUSIC).to_list()


def test_music_goes_on_between_two_sentences():
    assert is_music(0.0, 0.95, 0.2, None, 0.9) == [False, True, True, None, True]
    assert is_music(0.1, 0.95, 0.0, 0.0) == [False, True, False, False]


def test_a_moment_or_a_doubt_among_clean_sentences_is_no_music():
    assert not any(is_music(0.0, 0.99, 0.0, seconds=(3.0, 0.5, 3.0)))
    assert not any(is_music(0.1, 0.7, 0.1))
    assert is_music(0.9) == [True] and is_music(0.9, snr_db=55.0) == [False]
