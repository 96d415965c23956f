import json
import os
import re
import subprocess
import sys

import polars as pl
import pytest
from pydantic import ValidationError

from mosscap_assets.captioning.lexicon import DEFAULT_LEXICON
from mosscap_assets.training_prompts.contract import row_problems
from mosscap_assets.training_prompts.notation.inline import parse
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from mosscap_assets.training_prompts.rows import PROMPTS_SCHEMA, prompt_rows
from tests.assets.captioning.scored_sentences import LEXICON, captioned, line, random_corpus, recording
from tests.assets.training_prompts.read_back import parse_with_bursts, strip_markup

CAPTIONS = captioned(random_corpus(200))
CLIPS = CAPTIONS.drop_nulls("clip")


def clip_of(*lines, **settings):
    return captioned(recording(*lines, GEND=1.0), **settings)["clip"][0]


def only(**shares):
    nothing = ("bare_share", "short_instruction_share", "speaker_instruction_share", "moved_emotions_share")
    return AugmentSettings(**dict.fromkeys(nothing, 0) | shares)


def test_without_augmentation_rows_hold_exactly_the_captions_table():
    rows = prompt_rows(CLIPS, AugmentSettings(enabled=False, seed=7, variants=3, quotes=True), LEXICON)
    assert rows.schema == PROMPTS_SCHEMA
    assert rows.select("instruction", "tokens").rows() == CLIPS.select("instruction", "tokens").rows()
    units = [unit for text in rows["text"] for unit in parse_with_bursts(text).units]
    assert [unit[:3] for unit in units] == CAPTIONS.select("text", "caption", "burst_note").rows()


@pytest.mark.parametrize("duration", ["field", "inline", "sentence"])
@pytest.mark.parametrize("quotes", [False, True])
def test_every_variant_meets_the_contract_and_strips_to_the_transcript(duration, quotes):
    rows = prompt_rows(CLIPS, AugmentSettings(variants=5, duration=duration, quotes=quotes), LEXICON)
    transcripts = dict(CAPTIONS.group_by("clip_id").agg(pl.col("text").str.join(" ")).rows())
    assert rows["id"].n_unique() == 5 * CLIPS.height
    for row in rows.iter_rows(named=True):
        assert row_problems(row | {"audio": "a.flac"}) == []
        assert strip_markup(row["text"]) == transcripts[row["clip_id"]]


def test_where_the_duration_goes():
    clip = clip_of(line(text="One.", seconds=1.0), line(text="Two.", seconds=2.0))

    def rendered(duration):
        row = render_variant(clip, 0, AugmentSettings(enabled=False, duration=duration), LEXICON)
        return row["text"], row.get("tokens"), row["language"]

    assert rendered("field") == ("One. [pause 0.5s] Two.", 47, "English")
    assert rendered("inline") == ("${token:47} One. [pause 0.5s] Two.", None, "English")
    assert rendered("sentence") == ("${token:20} One. [pause 0.5s] ${token:27} Two.", None, "English")


def test_the_four_instructions():
    clip = clip_of(
        line({"WARM": 3, "Sadness": 3, "TEMP": -3}), line({"WARM": 3, "Fear": 3}), line({"WARM": 3})
    )
    rich, short, speaker, moved = (
        render_variant(clip, 0, only(**{share: 1} if share else {}), LEXICON)
        for share in ("", "short_instruction_share", "speaker_instruction_share", "moved_emotions_share")
    )
    assert re.fullmatch(r"A woman with an extremely (warm|mellow) voice\.", rich["instruction"])
    assert re.fullmatch("woman, (warm|mellow)", short["instruction"])
    assert speaker["instruction"] == "A woman."
    emotions = re.fullmatch(
        re.escape(rich["instruction"]) + r" At times she sounds (.*) and (.*)\.", moved["instruction"]
    )
    assert [LEXICON.phrases[phrase] for phrase in emotions.groups()] == ["Sadness", "Fear"]
    assert [LEXICON.phrases[unit.caption] for unit in parse(moved["text"]).units if unit.caption] == ["TEMP-"]


def test_a_persona_is_never_shortened_and_keeps_its_emotions_inline():
    clip = clip_of(line({"Sadness": 3}), persona="A weary queen")
    rows = [render_variant(clip, variant, AugmentSettings(bare_share=0), LEXICON) for variant in range(40)]
    assert {(row["instruction"], row["text"][0]) for row in rows} == {("A weary queen", "(")}


@pytest.mark.parametrize("notation", ["inline", "script"])
def test_a_corrected_clips_first_row_has_its_caption_whatever_is_drawn(notation):
    clip = json.loads(clip_of(line(caption_override=["very sad", "slow"]))) | {"corrected": True}
    bare = only(bare_share=1, pause_share=0, moved_emotions_share=1)
    rows = [str(render_variant(clip, variant, bare, LEXICON, notation)) for variant in range(2)]
    assert ["(very sad, slow)" in row for row in rows] == [True, False]


def test_only_a_clip_with_an_emotion_gets_spare_rows_and_they_all_name_it():
    lines = line({"Sadness": 3}), line(), line(caption_override=["very sad"])
    clips = pl.concat(captioned(recording(each, recording_id=str(n))) for n, each in enumerate(lines))
    rows = prompt_rows(clips, only(bare_share=1, pause_share=0, variants=2), LEXICON, "inline", 3)
    spare = rows.filter("spare")
    assert (rows.height, spare["emotions"].to_list()) == (14, [["Sadness"]] * 8)
    for inline, overall in spare["caption_phrases", "instruction_phrases"].rows():
        assert "Sadness" in map(LEXICON.phrases.get, (inline or []) + (overall or []))


@pytest.fixture(scope="module")
def ten_thousand_sad_clips():
    strengths = [(9, 2.0), (1.6, 2.0), (3, 1.5), (1.8, 1.5)]
    clips = [
        clip_of(
            line({"Sadness": z, "WARM": 3, "TEMP": -3}, genuineness=g), line({"WARM": 3}), line({"WARM": 3})
        )
        for z, g in strengths
    ]
    return [json.loads(clips[number % 4]) | {"id": f"{number:020x}"} for number in range(10_000)]


@pytest.mark.parametrize(
    "settings",
    [
        AugmentSettings(),
        AugmentSettings(
            seed=5, bare_share=0.5, pause_share=0.2, duration_share=0.9, moved_emotions_share=0.4
        ),
    ],
)
def test_over_ten_thousand_rows_each_share_is_met_and_every_synonym_used(ten_thousand_sad_clips, settings):
    rows = pl.DataFrame([render_variant(clip, 1, settings, LEXICON) for clip in ten_thousand_sad_clips])
    text, instruction = pl.col("text").str, pl.col("instruction").str
    shares = rows.select(
        bare_share=~text.contains(r"[(\[]"),
        pause_share=text.contains("[pause", literal=True),
        duration_share=pl.col("tokens").is_not_null(),
        short_instruction_share=instruction.starts_with("woman"),
        speaker_instruction_share=pl.col("instruction") == "A woman.",
        moved_emotions_share=instruction.contains("At times"),
    ).mean()
    for name, share in shares.row(0, named=True).items():
        assert share == pytest.approx(getattr(settings, name), abs=0.02), name
    used = set(re.findall(r"[\w-]+", " ".join(rows["text"])))
    sadness = LEXICON.words.emotions["Sadness"]
    assert used >= {*sadness.mild, *sadness.plain, *sadness.strong}


SHOUTED = {"AROU": 2.5, "ATCK": 2.5, "TENS": 2.5}


@pytest.mark.parametrize("notation", ["inline", "script"])
@pytest.mark.parametrize(
    ("lines", "settings", "words"),
    [
        ([line({"Sadness": 2}), line()], {}, "sad|sorrowful|unhappy|dejected"),
        ([line({"Sadness": 2})] * 2, {}, "sad|sorrowful|unhappy|dejected"),
        ([line(SHOUTED), line()], {}, "shout|yell"),
        ([line(SHOUTED)] * 2, {}, "shout|yell"),
        ([line(burst="sighs"), line()], {}, "sigh"),
        ([line(burst="sighs"), line()], {"bursts": "instruction"}, "sigh"),
    ],
)
def test_a_clips_first_row_says_what_is_rare_in_it_and_as_many_rows_are_bare(
    lines, settings, words, notation
):
    clip = json.loads(clip_of(*lines, **settings))
    rows = [
        render_variant(clip | {"id": str(n)}, 0, AugmentSettings(), LEXICON, notation) for n in range(600)
    ]
    assert all(re.search(words, row["instruction"] + row["text"]) for row in rows)
    if (
        notation == "inline"
        and "(" in render_variant(clip, 0, AugmentSettings(enabled=False), LEXICON)["text"]
    ):
        assert sum(not re.search(r"[(\[]", row["text"]) for row in rows) / 600 == pytest.approx(
            0.35, abs=0.05
        )


def test_under_a_persona_the_first_row_keeps_its_emotion_in_the_text():
    row = render_variant(
        clip_of(line({"Sadness": 2}), persona="A queen"), 0, only(bare_share=1, pause_share=0), LEXICON
    )
    assert (row["instruction"], row["text"][0]) == ("A queen", "(")


def test_draws_follow_the_seed_and_the_variant_but_not_the_other_clips():
    settings = AugmentSettings(variants=2)
    rows = prompt_rows(CLIPS, settings, LEXICON)
    assert prompt_rows(CLIPS.reverse(), settings, LEXICON).sort("id").equals(rows.sort("id"))
    assert (rows.filter(variant=0)["text"] != rows.filter(variant=1)["text"]).mean() > 0.5
    assert (
        prompt_rows(CLIPS, AugmentSettings(variants=2, seed=1), LEXICON)["text"] != rows["text"]
    ).mean() > 0.5


def test_shares_that_cannot_be_met_are_refused():
    with pytest.raises(ValidationError, match=r"at most 0\.2, not 0\.5"):
        AugmentSettings(bare_share=0.8)
    with pytest.raises(ValidationError, match=r"at most 1, not 1\.2"):
        AugmentSettings(short_instruction_share=0.85)


TRAINING_LOOP = """
import json, sys
from mosscap_assets.training_prompts.stored_clips import StoredClips
clips = StoredClips(sys.argv[1])
print(json.dumps([clips.row(index, epoch) for index in range(len(clips)) for epoch in range(3)]))
clips.set_epoch(2)
assert list(clips) == [clips[index] for index in range(len(clips))] and clips[-1] == clips.row(-1, 2)
assert not {"dagster", "torch", "polars", "duckdb"} & set(sys.modules)
"""


def test_a_training_loop_gets_the_same_rows_in_any_process_without_the_heavy_imports(tmp_path):
    (tmp_path / "export").mkdir()
    (tmp_path / "lexicon.toml").write_bytes(DEFAULT_LEXICON.read_bytes())
    (tmp_path / "mosscap.toml").write_text("[Augment]\nSeed = 9\n[gate]\nmode = 'soft'\n")
    lines = [
        {
            "clip_id": clip_id,
            "audio": "a.flac",
            "split": "train" if n else "validation",
            "clip": json.loads(clip),
        }
        for n, (clip_id, clip) in enumerate(CLIPS.select("clip_id", "clip").rows())
    ]
    (tmp_path / "export" / "clips.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", TRAINING_LOOP, tmp_path], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    audio = {"audio": str(tmp_path / "export" / "a.flac")}
    expected = [
        render_variant(clip, epoch, AugmentSettings(seed=9), LEXICON) | audio
        for clip in CLIPS["clip"][1:]
        for epoch in range(3)
    ]
    assert [json.loads(output) for output in outputs] == [expected]


@pytest.mark.parametrize("notation", ["inline", "script"])
def test_a_row_drawn_for_a_rare_emotion_names_it(notation):
    spare = prompt_rows(CLIPS, AugmentSettings(), LEXICON, notation, rare_emotion_factor=4).filter("spare")
    assert spare.height > 50
    for row in spare.iter_rows(named=True):
        assert set(row["emotions"]) <= set(row["concepts"])


def test_a_rows_concepts_are_those_that_it_says():
    clip = clip_of(line({"Sadness": 4, "CLRT": 3}, burst="sighs"))
    full, bare = (render_variant(clip, 1, only(bare_share=share, pause_share=0), LEXICON) for share in (0, 1))
    assert (full["concepts"], bare["concepts"]) == (["CLRT+", "Sadness", "burst.sigh"], [])
