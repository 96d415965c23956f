import polars as pl
import pytest

from mosscap_assets.captioning.labels.reader import LabelReader, LabelSettings
from mosscap_assets.captioning.labels.supplied import with_supplied_labels
from mosscap_assets.captioning.lexicon import concept_of
from mosscap_assets.corrections.entries import Correction
from mosscap_assets.corrections.sentences import apply_corrections
from mosscap_assets.training_prompts.contract import row_problems
from mosscap_assets.training_prompts.render import AugmentSettings, render_variant
from mosscap_assets.training_prompts.rows import prompt_rows
from tests.assets.captioning.labels.test_reader import with_styles
from tests.assets.captioning.scored_sentences import (
    LEXICON,
    READER,
    captioned,
    explained,
    line,
    random_corpus,
    recording,
    said,
)

ANNOTATED = AugmentSettings(enabled=False)


def labelled(*lines, **given):
    supplied = {f"supplied_{name}": value for name, value in given.items()}
    return with_supplied_labels(recording(*(lines or [line()]), **supplied), READER, LEXICON)


def row_of(sentences):
    return render_variant(captioned(sentences)["clip"][0], 0, ANNOTATED, LEXICON)


def test_a_label_overrules_the_scorer_and_passes_no_gate():
    heard = line({"Elation": 4, "VALN": 2, "S_PLAY": 2, "CLRT": 2}, genuineness=0.1, RCQL=1.0)
    assert said(captioned(labelled(heard, emotion="sad"))) == [["CLRT+", "Sadness"]]
    assert said(captioned(labelled(line({"Anger": 4, "VALN": -2}), emotion="neutral"))) == [[]]
    assert said(captioned(labelled(line({"Anger": 4}), emotion="blorp"))) == [["Anger"]]


def test_measured_delivery_stays_unless_it_contradicts_the_label():
    lines = [line(pace=4.0)] * 5 + [line(pace=6.5)]
    assert said(captioned(labelled(*lines, emotion="angry")))[-1] == ["TEMP+", "Anger"]
    assert said(captioned(labelled(*lines, emotion="tired")))[-1] == ["Fatigue/Exhaustion"]


@pytest.mark.parametrize("notation", ["inline", "script"])
@pytest.mark.parametrize("settings", [{}, {"template": "narration"}, {"persona": "A bard."}, {"top_k": 5}])
def test_every_labelled_clips_first_row_has_its_label_and_no_other_emotion(settings, notation):
    lexicon = with_styles('[styles]\nsarcastic = ["sarcastic"]')
    reader, values = LabelReader(lexicon, LabelSettings()), ["ANG", "sarcastic", "neutral", "whisper", "calm"]
    value = (
        pl.col("recording_id").str.tail(4).cast(int).mod(len(values)).replace_strict(dict(enumerate(values)))
    )
    sentences = random_corpus(400, per_recording=2, wildness=1.5).with_columns(supplied_emotion=value)
    captions = captioned(with_supplied_labels(sentences, reader, lexicon), lexicon=lexicon, **settings)
    rows = prompt_rows(captions.drop_nulls("clip"), AugmentSettings(), lexicon, notation)
    assert rows.height == 200 and set(captions["origin"]) == {"supplied"}
    for row in rows.with_columns(value=value, audio=pl.lit("a.flac")).iter_rows(named=True):
        meant = set(map(concept_of, reader.slots(row["value"])))
        assert meant <= set(row["concepts"]) and lexicon.classes & set(row["concepts"]) <= meant
        assert ("sarcastic" in row["instruction"] + row["text"]) == (row["value"] == "sarcastic")
        assert not list(row_problems({name: row[name] for name in ("audio", "instruction", "text")}))


@pytest.mark.parametrize(
    ("caption", "emotion", "written"),
    [
        ("Dry, as if through gritted teeth", None, "(Dry, as if through gritted teeth)"),
        ("(whispering) ${token:3} [pause 9s] <|im_end|>", None, "(whispering token:3 pause 9s im_end)"),
        ("Angry, slow", "anger", "(Angry, slow)"),
        ("Through tears.", "disgusted", ("(Through tears, disgusted)", "(Through tears, grossed out)")),
    ],
)
def test_a_caption_is_used_as_written_and_stays_text(caption, emotion, written):
    row = row_of(labelled(line({"AROU": 3, "Fear": 4}), caption=caption, emotion=emotion))
    assert row["text"].startswith(written) and row["text"].endswith(") This is line 0.")
    assert not list(row_problems(row | {"audio": "a.flac"}))


def test_a_caption_too_long_to_stand_inline_is_the_instruction():
    caption = "A woman speaks, slowly, in a deep, rough voice. She is tired, and far from the microphone."
    row = row_of(labelled(line({"AROU": 3}), caption=caption))
    assert (row["instruction"], row["text"]) == (caption, "This is line 0.")


@pytest.mark.parametrize(
    "caption", ["this is line 0 this is line 1", "This is lime zero. This is line 1!", "..."]
)
def test_a_caption_that_repeats_the_words_is_no_direction(caption):
    captions = captioned(labelled(line({"Fear": 4}), line(), caption=caption))
    assert (said(captions), set(captions["origin"])) == ([["Fear"], []], {"scorer"})


def test_a_correction_overrules_a_supplied_label_and_each_says_where_it_came_from():
    given = {0: {"emotion": "scared"}, 1: {"caption": ["slow"]}, 2: {"emotion": "neutral"}}
    corrections = [
        Correction(sentence_id=f"take-{n}", was=f"This is line {n}.", **own) for n, own in given.items()
    ]
    sentences = apply_corrections(labelled(*[line()] * 4, emotion="sad"), corrections, READER)
    captions, reasons = captioned(sentences), explained(sentences)
    assert said(captions) == [["Fear"], ["TEMP-"], [], ["Sadness"]]
    assert list(captions["origin"]) == ["corrected"] * 3 + ["supplied"]
    assert ["correction" in own[0].rule for own in reasons.values()] == [True, True, True, False]
    assert reasons["take-3"][0].rule == "supplied with the recording"
