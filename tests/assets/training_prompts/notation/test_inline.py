import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosscap_assets.captioning.lexicon.wording import caption_of
from mosscap_assets.captioning.markup import has_words, sanitize_instruction, sanitize_text
from mosscap_assets.training_prompts.contract import row_problems
from mosscap_assets.training_prompts.notation.inline import GrammarError, ParsedText, Unit, parse, write
from tests.assets.captioning.scored_sentences import LEXICON
from tests.assets.training_prompts.read_back import BURST_NOTES, parse_with_bursts, strip_markup

PIECES = [
    *"()[]{}<>|$\"' \n\t\x00\u2028,.。",
    *(
        "${token:5}",
        "[pause 1.0s]",
        "<|audio|>",
        "<user_inst>",
        "</user_inst>",
        "user_inst",
        "{text}",
        "word",
        "語",
    ),
]
RAW = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join)
WORDS = RAW.map(lambda raw: sanitize_text(raw) if has_words(raw) else sanitize_text(raw + "a"))
CAPTIONS = st.builds(
    caption_of,
    st.lists(
        st.sampled_from([phrase for phrase in LEXICON.phrases if "," not in phrase]), min_size=1, max_size=5
    ),
    st.sampled_from(["keywords", "sentences"]),
)
UNITS = st.builds(
    Unit,
    words=WORDS,
    caption=st.none() | CAPTIONS,
    burst=st.none() | st.sampled_from(BURST_NOTES),
    pause_after_s=st.none() | st.integers(1, 99).map(lambda tenths: tenths / 10),
    tokens=st.none(),
    quoted=st.just(False),
)


@st.composite
def scripts(draw):
    units, quoted = draw(st.lists(UNITS, min_size=1, max_size=4)), draw(st.booleans())
    each = len(units) > 1 and draw(st.booleans())
    units = [
        unit._replace(quoted=quoted, tokens=draw(st.integers(1, 375)) if each else None) for unit in units
    ]
    units[-1] = units[-1]._replace(pause_after_s=None)
    return ParsedText(units, draw(st.none() | st.integers(1, 375)))


def as_they_can_be_told_apart(units):
    """Nothing marks the place between two plain sentences."""
    merged = []
    for unit in units:
        unmarked = not (unit.caption or unit.burst or unit.tokens or unit.quoted)
        if merged and unmarked and not merged[-1].pause_after_s:
            words = write([Unit(merged[-1].words), Unit(unit.words)])
            merged[-1] = merged[-1]._replace(words=words, pause_after_s=unit.pause_after_s)
        else:
            merged.append(unit)
    return merged


@settings(max_examples=200)
@given(scripts())
def test_parsing_gives_back_what_was_written(script):
    text = write(*script)
    assert parse_with_bursts(text) == ParsedText(as_they_can_be_told_apart(script.units), script.tokens)
    assert strip_markup(text) == write([Unit(unit.words) for unit in script.units])
    assert row_problems({"audio": "a.flac", "text": text}) == []


@settings(max_examples=300)
@given(RAW)
def test_neutralising_keeps_every_letter_and_is_final(raw):
    for clean in (sanitize_text, sanitize_instruction):
        assert re.findall(r"\w", clean(raw)) == re.findall(r"\w", raw)
        assert clean(clean(raw)) == clean(raw)
    assert row_problems({"audio": "a", "text": "A.", "instruction": sanitize_instruction(raw) or "A."}) == []


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("It is (see above) true [sic].", "It is see above true sic."),
        ("Say ${token:5} or<|audio|>now\nplease", "Say token:5 or audio now please"),
        ('"Go," she said.', "“Go,” she said."),
        ("Dr. Lee paid $3.50; 2 < 3 | 4.", "Dr. Lee paid $3.50; 2 < 3 | 4."),
        ("他(老王)来了。", "他老王来了。"),
        ("می\u200cخواهم", "می\u200cخواهم"),
    ],
)
def test_a_transcript_is_never_read_as_markup(raw, clean):
    assert sanitize_text(raw) == clean
    assert parse(clean).units == [Unit(clean)]


def test_the_formats_own_example():
    units = [
        Unit("I left the light on.", "trembling, downcast", pause_after_s=0.8),
        Unit("It was late.", pause_after_s=1.4),
        Unit("Nobody came.", "hushed, very sorrowful", "shaky breath"),
    ]
    text = (
        "(trembling, downcast) I left the light on. [pause 0.8s] It was late. [pause 1.4s] "
        "(hushed, very sorrowful)(shaky breath) Nobody came."
    )
    assert write(units) == text
    assert parse(text.replace("] ", "]\n")).units == units


@pytest.mark.parametrize(
    ("sentences", "text"),
    [
        (["你好。", "再见！"], "你好。再见！"),
        (["はい", "そうです"], "はいそうです"),
        (["네.", "좋아요."], "네. 좋아요."),
    ],
)
def test_no_space_is_added_where_the_script_has_none(sentences, text):
    assert write(map(Unit, sentences)) == text
    assert strip_markup(write(Unit(words, "slow") for words in sentences)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(sad Hello.", "unbalanced"),
        ("Hello) there.", "unbalanced"),
        ("(sad (very)) Hello.", "nested"),
        ("() Hello.", "empty phrase"),
        ("(sad,, slow) Hello.", "empty phrase"),
        ("(a, b, c, d, e, f) Hello.", "6 phrases"),
        ("(A. B. C. D. E. F.) Hello.", "6 phrases"),
        ("(sad)(sigh)(sob) Hello.", "more brackets"),
        ("(sad)(sigh, sob) Hello.", "one burst note"),
        ("Hello. (sad)", "no words"),
        ("Hello. [pause 1s] Bye.", "not a pause"),
        ("Hello. [pause 0.85s] Bye.", "not a pause"),
        ("Hello. [pause 0.0s] Bye.", "no length"),
        ("[pause 0.5s] Hello.", "no words before"),
        ("Hello. [pause 0.5s] [pause 0.5s] Bye.", "no words before"),
        ("Hello. [pause 0.5s]", "no words after"),
        ("${token:0} Hello.", "duration"),
        ("${token:1.5} Hello.", "duration"),
        ("(sad) ${token:5} Hello.", "duration"),
        ('"Hello (sad) there."', "inside quotes"),
    ],
)
def test_bad_markup_is_named(text, cause):
    with pytest.raises(GrammarError, match=cause):
        parse(text)
