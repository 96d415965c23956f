"""Splits, references, caps, rare emotions and sources, on tables of clips."""

import random
from collections import Counter

import duckdb
import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from mosscap_assets.training_prompts.export.choices import capped, with_variants
from mosscap_assets.training_prompts.export.origins import described_clips, match_people, relative_sources
from mosscap_assets.training_prompts.export.settings import ExportSettings
from mosscap_assets.training_prompts.export.split import held_out
from mosscap_assets.training_prompts.references import ReferenceClip, References
from mosscap_resources.dsp.levels import loudness_and_peak
from mosscap_resources.errors import MosscapError
from mosscap_resources.system.hashing import digest


def clips_in(recording, name, count=4, language="en", file=None, take=None, gender=None, emotion=None):
    row = {"recording_id": recording, "content_id": file or recording, "take": take or recording}
    row |= {"language_code": language, "name": name, "person": name or f"{recording}/voice-1"}
    row |= {"gender": gender, "emotions": emotion}
    return [row | {"clip_id": digest(recording, name, n)} for n in range(count)]


def sides(recordings, share, how="auto"):
    rows = [row for recording in recordings for row in recording]
    clips = pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))
    clips = clips.with_columns(pl.col("emotions").str.split(" "))
    held = clips.join(held_out(clips, share, how), on="clip_id")
    assert set(held_out(clips.reverse(), share, how)["clip_id"]) == set(held["clip_id"])
    return held, clips.join(held, on="clip_id", how="anti")


def shared(held, rest, column):
    return set(held[column].drop_nulls()) & set(rest[column])


def test_by_speaker_shares_no_speaker_and_no_file_even_through_a_third():
    names = (f"s{(n + 1) // 2 % 400}" if n % 10 else None for n in range(2000))
    held, rest = sides([clips_in(f"r{n}", name, 1, file=f"f{n // 2}") for n, name in enumerate(names)], 0.1)
    assert 200 <= held.height <= 300 and set(held["held_as"]) == {"speakers"}
    assert not shared(held, rest, "content_id") and not shared(held, rest, "name")


@pytest.mark.parametrize("name", ["Ada", None])
def test_a_narrator_is_split_by_recording_and_an_only_recording_by_clip(name):
    held, rest = sides([clips_in(f"r{n}", name) for n in range(20)], 0.1, "within_speakers")
    assert held.height == 8 and not shared(held, rest, "recording_id")
    held, rest = sides([clips_in("r", name, 30)], 0.1)
    assert (held.height, set(held["held_as"])) == (3, {"clips"})


def test_spans_of_one_file_stay_together_where_there_are_other_files():
    held, rest = sides([clips_in(f"r{n}", "Ada", 2, file=f"f{n % 5}") for n in range(20)], 0.2)
    assert held.height == 8 and not shared(held, rest, "content_id")
    held, rest = sides([clips_in(f"r{n}", "Ada", 2, file="f") for n in range(20)], 0.2)
    assert held.height == 8 and not shared(held, rest, "recording_id")


EMOTIONS = {"Anger", "Fear", "Sadness"}


def test_the_held_out_speakers_bring_each_emotion():
    plain = [clips_in(f"r{n}", f"s{n}") for n in range(100)]
    acted = [clips_in(f"{name}{n}", f"{name}{n}", 3, emotion=name) for name in EMOTIONS for n in range(2)]
    held, rest = sides(plain + acted, 0.1)
    assert shared(held.explode("emotions"), rest.explode("emotions"), "emotions") == EMOTIONS
    assert 40 <= held.height <= 60 and set(held["held_as"]) == {"speakers"}


def test_recordings_are_held_out_where_no_speaker_that_fits_has_the_emotions():
    acted = [clips_in(f"{name}{n}", "Ada", 1, emotion=name) for name in EMOTIONS for n in range(20)]
    cast = [*acted, clips_in("r1", "Bo", 50), clips_in("r2", "Cy", 40)]
    held, _ = sides(cast, 0.1)
    assert set(held["emotions"].explode().drop_nulls()) == EMOTIONS and held.height <= 22
    assert set(sides(cast, 0.1, "by_speaker")[0]["name"]) == {"Cy"}


def test_a_languages_only_voice_of_a_gender_stays_in_training():
    men = [clips_in(f"r{n}", f"s{n}", 30, gender="male") for n in range(3)]
    woman = clips_in("w", "Ada", 10, gender="female")
    assert set(sides([*men, woman], 0.1, "by_speaker")[0]["gender"]) == {"male"}
    assert set(sides([men[0], woman], 0.1)[1]["gender"]) == {"female", "male"}
    with pytest.raises(MosscapError, match="only voice of their gender"):
        sides([men[0], woman], 0.1, "by_speaker")


def test_interviews_with_one_host_are_held_out_whole():
    held, rest = sides([clips_in(f"r{n}", name) for n in range(10) for name in ("Host", f"guest {n}")], 0.2)
    assert held.height == 16 and not shared(held, rest, "recording_id")


def test_within_speakers_meets_the_share_with_many_small_speakers():
    held, rest = sides([clips_in(f"r{n}", f"s{n // 2}", 1) for n in range(1000)], 0.05, "within_speakers")
    assert held.height == 50 and rest["name"].n_unique() == 500


@pytest.mark.parametrize("how", ["auto", "by_speaker", "within_speakers"])
@pytest.mark.parametrize("seed", range(3))
def test_each_language_is_on_both_sides_and_no_take_is(how, seed):
    draw = random.Random(seed)
    recordings = [
        clips_in(f"{code}{n}", f"{code}-{n % speakers}", draw.randint(1, 9), code)
        for code, speakers, files in (("en", 20, 100), ("de", 3, 9), ("fr", 2, 6))
        for n in range(files)
    ]
    recordings += [
        clips_in(f"copy{n}", draw.choice([None, f"en-{n}"]), 3, draw.choice(["en", "de"]), take=f"en{n}")
        for n in range(10)
    ]
    held, rest = sides([*recordings, clips_in("both", "en-15", language="fr")], 0.1, how)
    assert set(held["language_code"]) == set(rest["language_code"]) == {"en", "de", "fr"}
    assert not shared(held, rest, "take")
    assert bool(shared(held, rest, "name")) == (how == "within_speakers")


def test_auto_splits_within_speakers_only_in_a_language_that_has_one():
    recordings = [clips_in(f"en{n}", f"s{n % 5}") for n in range(10)]
    held, _ = sides([*recordings, *(clips_in(f"de{n}", "Ada", language="de") for n in range(5))], 0.2)
    assert Counter(held["language_code", "held_as"].rows()) == {
        ("en", "speakers"): 8,
        ("de", "recordings"): 4,
    }


def test_what_cannot_be_split_is_refused():
    with pytest.raises(MosscapError, match=r"shares a recording.*auto"):
        sides([clips_in("a", "Ada"), clips_in("b", "Ada")], 0.5, "by_speaker")
    with pytest.raises(MosscapError, match="copies of one take"):
        sides([clips_in("a", "Ada"), clips_in("b", "Ada", take="a")], 0.5)


def episodes(*hosts):
    """Each has its host, who speaks first or second, and a guest of its own."""
    axes = np.eye(len(hosts) + 4).tolist()
    voices = pl.DataFrame(
        clips_in(f"r{n}", f"voice-{1 + (n + seat) % 2}", 1)[0] | {"voiceprint": axes[person]}
        for n, host in enumerate(hosts)
        for seat, person in enumerate((host, 4 + n))
    ).with_columns(label="name", name=pl.lit(None, pl.String), speaker="clip_id", detected=True)
    return match_people(voices.drop("voiceprint"), voices["recording_id", "label", "voiceprint"])


def test_a_detected_host_stays_on_one_side_unless_they_are_in_every_recording():
    held, _ = sides([episodes(*[0, 1, 2, 3] * 5).to_dicts()], 0.2)
    assert held.height == 10 and len({int(name[1:]) % 4 for name in held["recording_id"]}) == 1
    held, _ = sides([episodes(*[0] * 10).to_dicts()], 0.2)
    assert held["held_as"].to_list() == ["recordings"] * 4


def test_who_is_surely_one_person_and_which_spans_share_audio():
    rows = [
        # recording, file, span's start, the manifest's speaker, the aligner's label, the clip's
        ("a", "f", 0.0, "7", "7", "7"),
        ("b", "f", 3.0, "7", "7", "7"),
        ("c", "f", 7.9, None, "voice-1", "voice-1"),
        ("d", "g", None, None, "SPEAKER_00", "SPEAKER_00"),
        ("e", "h", None, None, "Ada", "Ada"),
        ("i", "j", None, None, "voice-2", "Bo"),
    ]
    names = ["recording_id", "content_id", "span_start_s", "speaker", "heard", "label"]
    recordings = pl.DataFrame(rows, names, orient="row").with_columns(
        source="content_id", channel=0, copy_of=pl.Series([None] * 5 + ["a"])
    )
    with duckdb.connect() as connection:
        connection.register("given", recordings)
        connection.execute("""
            CREATE VIEW stored_alignments AS SELECT recording_id, heard AS speaker FROM given;
            CREATE VIEW stored_training_prompts AS
            SELECT recording_id AS clip_id, recording_id, 'en' AS language_code, label AS speaker,
                   0e0 AS clip_start_s, 5e0 AS clip_end_s, 63 AS frames, '' AS audio, [''] AS emotions,
                   false AS corrected, false AS spare, 0 AS variant, '' AS gender FROM given
        """)
        clips = described_clips(connection, recordings)
    assert clips["speaker", "voice", "take", "start_s"].rows() == [
        ("7", "en/7", "a", 0),
        ("7", "en/7", "a", 3),
        ("c/voice-1", "en/c/voice-1", "c", 7.9),
        ("g/SPEAKER_00", "en/g/SPEAKER_00", "d", 0),
        ("Ada", "en/h/Ada", "e", 0),
        ("Bo", "en/Bo", "a", 0),
    ]


def test_a_cap_counts_a_detected_voice_over_its_recordings_and_keeps_corrected_clips():
    clips = episodes(*[0] * 10).with_columns(
        duration_s=900.0, left_out=pl.lit(None, pl.String), corrected=pl.col("recording_id") == "r7"
    )
    kept = capped(clips, 0.5).filter(pl.col("left_out").is_null())
    assert sorted(Counter(kept["person"]).values()) == [1] * 10 + [2] and kept["corrected"].sum() == 2
    with pytest.raises(MosscapError, match="shorter than any clip"):
        capped(clips, 0.1)


def test_rare_emotions_are_drawn_up_in_training_only():
    kinds = [(None, 50), (["Anger"], 40), (["Sadness"], 19), (["Sadness", "Fear"], 1), (["Fear"], 1)]
    rows = [(emotions, "train") for emotions, count in kinds for _ in range(count)] + [
        (["Fear"], "validation")
    ]
    clips = pl.DataFrame(rows, {"emotions": pl.List(pl.String), "split": pl.String}, orient="row")
    clips = clips.with_row_index("clip_id").with_columns(usual_rows=2, drawn_rows=10, left_out=None)
    assert with_variants(clips)["variants"].to_list() == [2] * 90 + [4] * 19 + [10, 10, 2]


def clip(voice, take, recording, number, split="train", seconds=5.0):
    return ReferenceClip(
        split, voice, take, recording, f"{recording}-{number}", f"{recording}-{number}", seconds
    )


def test_a_reference_is_another_take_of_the_voice_on_its_side():
    clips = [
        clip(f"v{n % 7}", f"t{n % 35}", f"r{n % 70}", n, "train" if n % 35 < 21 else "validation")
        for n in range(4000)
    ]
    by_audio, references = {each.audio: each for each in clips}, References(clips, 0.3, 0)
    drawn = {each: by_audio[audio] for each in clips if (audio := references.draw(each.clip_id, 0))}
    assert len(drawn) / 4000 == pytest.approx(0.3, abs=0.02) and len(set(drawn.values())) > 900
    assert all(own[:2] == other[:2] and own.take != other.take for own, other in drawn.items())
    again, reseeded = References(clips[::-1], 0.3, 0), References(clips, 0.3, 1)
    assert all(again.draw(own.clip_id, 0) == other.audio for own, other in drawn.items())
    assert sum(reseeded.draw(own.clip_id, 0) == other.audio for own, other in drawn.items()) < 10


def test_with_one_take_it_is_from_the_same_recording_and_never_from_a_copy():
    clips = [
        clip("v", "t", "a", 0),
        clip("v", "t", "a", 1),
        clip("v", "t", "copy", 0),
        clip("w", "u", "b", 0),
    ]
    references = References(clips, 1, 0)
    assert [references.draw(each.clip_id, 0) for each in clips] == ["a-1", "a-0", None, None]


def test_a_short_clip_is_seldom_the_reference():
    clips = [clip("v", "t", "a", n, seconds=[1.0, 6.0][n % 2]) for n in range(1000)]
    references = References(clips, 1, 0)
    assert sum(int(references.draw(each.clip_id, 0)[2:]) % 2 for each in clips) > 900


@pytest.mark.parametrize(
    ("inputs", "file", "part", "expected"),
    [
        (["home/ada"], "home/ada/de/x.wav", "", "de/x.wav"),
        (["home", "home/ada/../ada/"], "home/ada/de/x.wav", "#t=1.5,3", "de/x.wav"),
        (["home/ada/*/*.wav"], "home/ada/de/x.wav", "#t=0,2&channel=1", "de/x.wav#channel=1"),
        (["home/ada/list.csv"], "home/ada/de/x.wav", "#channel=2", "de/x.wav#channel=2"),
        (["home/ada/list.csv"], "home/bo/private/x.wav", "", "x.wav"),
        (["home/one.wav", "home/ada/list.csv"], "home/bo/private/x.wav", "", "x.wav"),
        (["home/one.wav"], "home/one.wav", "", "one.wav"),
        (["home/ad"], "home/ada/x#t=1.wav", "", "x#t=1.wav"),
        (["home/ada"], "home/ada/a.tar", "#home/ada/private/x.mp3", "a.tar#x.mp3"),
        (["home/ada"], "home/ada/a.parquet", "#12/C:\\Users\\Ada\\x.mp3", "a.parquet#12/x.mp3"),
        (["home/ada"], "home/ada/a.parquet", "#12/x.mp3", "a.parquet#12/x.mp3"),
    ],
)
def test_a_source_starts_at_its_input(tmp_path, inputs, file, part, expected):
    (tmp_path / "home/ada").mkdir(parents=True)
    for name in ("home/ada/list.csv", "home/one.wav"):
        (tmp_path / name).touch()
    recordings = pl.DataFrame({"source": f"{tmp_path / file}{part}", "path": str(tmp_path / file)})
    assert relative_sources(recordings, [f"{tmp_path}/{each}" for each in inputs]).to_list() == [expected]


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        ("true; DROP VIEW clips", "one SQL condition"),
        ("true) UNION SELECT (1", "one SQL condition"),
        ("true ORDER BY 1", "one SQL condition"),
        ("WHERE snr_db > 20", "without WHERE"),
        ("speaker IN (FROM 'names.csv')", "only read"),
        ("speaker IN (FROM names.csv)", "only read"),
        ("speaker IN (FROM read_csv('names'))", "only read"),
        ("EXISTS (WITH gone AS (DELETE FROM clips RETURNING *) FROM gone)", "only read"),
        ("EXISTS (WITH saved AS (COPY clips TO 'clips.csv') FROM saved)", "only read"),
        ("random() < 0.5", "same answer"),
        ("clip_id IN (SELECT clip_id FROM clips USING SAMPLE 5)", "same answer"),
    ],
)
def test_a_condition_is_one_and_only_reads(condition, cause):
    with pytest.raises(ValidationError, match=cause):
        ExportSettings(where=condition)


def test_a_semicolon_or_keyword_inside_a_string_is_only_text():
    assert ExportSettings(where=" text NOT LIKE '%; DROP (%' ").where == "text NOT LIKE '%; DROP (%'"


@pytest.mark.parametrize(
    ("seconds", "gain_db", "rate"), [(3, 0, 48_000), (0.16, -20, 8000), (3, -80, 22_050)]
)
def test_a_sine_has_the_standards_loudness_at_any_length_level_and_rate(seconds, gain_db, rate):
    sine = np.sin(2 * np.pi * 1000 * np.arange(seconds * rate) / rate) * 10 ** (gain_db / 20)
    assert loudness_and_peak(sine, rate) == pytest.approx((gain_db - 3.01, gain_db), abs=0.3)
    assert loudness_and_peak(sine * 0, rate) == (None, None)
