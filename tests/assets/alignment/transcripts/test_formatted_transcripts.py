"""Transcripts as people write them: only what was spoken reaches a row, in their spelling."""

from itertools import starmap

import numpy as np
import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from mosscap_assets.alignment.sentence import build_sentences
from mosscap_assets.alignment.settings import AlignmentSettings
from mosscap_assets.alignment.splitting import mark_sentence_ends, split_sentences
from mosscap_assets.alignment.timing.level_profile import LevelProfile, frame
from mosscap_assets.alignment.tokens import Token, spoken_form, spoken_forms, tokenize
from mosscap_assets.alignment.transcripts.merging import apply_transcript
from mosscap_resources.errors import BadRecording
from mosscap_resources.inference.client import ModelClient, completed
from mosscap_resources.inference.devices import ComputeSettings
from mosscap_resources.records import AudioInfo, AudioRef, Recording
from tests.toys.asr import log_likelihood

SAID = ("Printing then", 0.3, "for our purpose may be considered as the art of making books.")
CLEAN = "Printing, then, for our purpose, may be considered as the art of making books."


def rows_of(text, said=SAID, language="en", confidence=1.0, ratio=None):
    """Strings are speech and numbers are silences. In `heard/said`, the ASR wrote the first for the second.

    With a `ratio`, the model prefers the ASR's text to any other by that much.
    """
    heard, truth, time_s = [], [], 0.2
    for part in said:
        for token in tokenize(part) if isinstance(part, str) else [None]:
            if token:
                word, _, other = token.text.partition("/")
                end_s = time_s + 0.06 * (len(other or word) + 1)
                heard.append(Token(word, time_s, end_s, token.space or " " * (language != "zh"), confidence))
                heard[-1].rejected = None if word else "untranscribed"
                truth.append(((time_s + end_s) / 2, (other or word).replace("_", " ")))
            time_s = heard[-1].end_s if token else time_s + part

    def scores(span, texts):
        if ratio is not None:
            own = [
                form for t in heard if span.start_s < t.middle_s < span.end_s for form in spoken_forms([t])
            ]
            return [-ratio * (spoken_forms(tokenize(text)) != own) for text in texts]
        words = " ".join(word for at, word in truth if span.start_s < at < span.end_s)
        return [log_likelihood(text, words) for text in texts]

    mark_sentence_ends(heard, language)
    speech = np.zeros(frame(time_s + 0.3), bool)
    for token in heard:
        speech[frame(token.start_s) : frame(token.end_s)] = True
    levels = np.where(speech, -20, -70).astype(np.float16)
    profile = LevelProfile(time_s + 0.3, levels, levels, levels, np.zeros(len(speech), np.uint8), speech)
    recording = Recording("a", AudioRef("a"), AudioInfo(time_s + 0.3, 16_000, (1.0,), False), language, text)
    try:
        job = apply_transcript(heard, recording, profile, lambda asked: completed([*starmap(scores, asked)]))
        tokens = ModelClient.local(ComputeSettings()).run(job)
    except BadRecording:
        return []
    return build_sentences(split_sentences(tokens, profile, AlignmentSettings()), profile, recording)


def spoken(rows):
    return [(row.text, row.rejected) for row in rows if row.rejected != "not_spoken"]


@pytest.mark.parametrize(
    ("start", "speaker"),
    [
        ("ANNA: ", "ANNA"),
        ("anna:", "anna"),
        ("[SPEAKER_00]: ", "SPEAKER_00"),
        ("[SPEAKER_00] ", "SPEAKER_00"),
        ("Speaker 1: ", "Speaker 1"),
        ("speaker b : ", "speaker b"),
        ("S1: ", "S1"),
        ("Q: ", "Q"),
        ("**Dr. Anna von Lee:** ", "Dr. Anna von Lee"),
        ("__Anna__: ", "Anna"),
        ("<b>Zoë O'Neil</b>:\n", "Zoë O'Neil"),
        (">> ANNA (V.O.): ", "ANNA"),
        ("- Anna [00:12]: ", "Anna"),
        ("[00:00:01] Anna: ", "Anna"),
        ("00:00:01 - Anna: - ", "Anna"),
        ("Anna Lee  0:03\n", "Anna Lee"),
        ("<v Anna>", "Anna"),
        ("安娜：", "安娜"),
        ("PRINTING: ", "PRINTING"),
        ("Transcript: ", None),
        ("Title: A Book\nPublisher: Some House\n\n", None),
        (">> ", None),
        ("- ", None),
        ("— ", None),
        ("> ", None),
        ("♪ ", None),
        ("[00:00:01] ", None),
        ("[00:00.000 --> 00:07.500] ", None),
        ("1\n00:00:00,000 --> 00:00:07,500\n", None),
        ("(0:01) ", None),
        ("[0.00s -> 7.50s] ", None),
        ("0 166000 ", None),
        ("0.00\t7.50\t", None),
        ("LJ001-0009 ", None),
        ("LJ001-0009|", None),
        ("12. ", None),
        ("3) ", None),
        ("¹", None),
        ("12", None),
        ("I\n", None),
        ("IV. ", None),
        ("ANNA ", None),
        ("Printing\n\n", None),
        ("# ON PRINTING TODAY #\n=====\n", None),
        ("CHAPTER IV.\n\nThe Art of Making Books\n\n* * *\n\n", None),
        ("[Illustration: Printing, then, for our purpose.]\n", None),
        ("(upbeat music) ", None),
        ("*door slams* ", None),
        ("[sic] ", None),
    ],
)
@pytest.mark.parametrize("first_word", ["Printing", "Brinding/Printing"])
def test_what_stands_before_the_words_goes_and_a_name_becomes_the_speaker(start, speaker, first_word):
    rows = rows_of(start + CLEAN, (f"{first_word} then", *SAID[1:]))
    assert spoken(rows) == [(CLEAN, None)]
    assert rows[-1].speaker == (speaker or "voice-1")


@pytest.mark.parametrize(
    ("plain", "dressed"),
    [
        ("may", "[Music] may"),
        ("may", "may [Applause],"),
        ("may", "may <unk>"),
        ("may", "[inaudible] may"),
        ("may", "may [ __ ] {NOISE} <|audio|> ${token:5} (see above)"),
        ("art", "[art] art"),
        ("art", "<i>art</i>"),
        ("art", '<font color="#CCC">art</font>'),
        ("art", "&lt;em&gt;art&lt;/em&gt;"),
        ("the art", "the&nbsp;art"),
        ("the art", "the<br/>art"),
        ("the art", "the\u200b\u00a0art"),
        ("art", "_art_"),
        ("the art", "_the\nart_"),
        ("the art", "the_art"),
        ("making", "**making**"),
        ("making", "`making`"),
        ("making", "[making](https://example.org/a)"),
        ("making", "making 🎵 ♪"),
        ("making", "[Pg 12] making"),
        ("making", "{12} making"),
        ("making", "\n\n12\n\nTHE ART OF PRINTING.\n\nmaking"),
        ("making", "\n\n12\nThe Art of Printing\n\nmaking\n\n13\nA History\n\n"),
        ("making", "\n- 12 -\nmaking"),
        ("making", "Page 12 making"),
        ("making", "\n\n[Illustration: A press (1520),\nwith [two] men.]\n\nmaking"),
        ("making", "making[1]"),
        ("making", "making [^a]"),
        ("making", "making²"),
        ("making", "making<sup>2</sup>"),
        ("making", "making12"),
        ("making", "making*"),
        ("making", "making†"),
        ("of making", "of[1]making"),
        ("purpose,", "purpose[1],"),
        ("purpose,", "purpose,[1]"),
        ("purpose,", "purpose, [sic],"),
        ("purpose,", "purpose [sic] ,"),
        ("books.", "books[1]."),
        ("books.", "books.²"),
        ("books.", "books [sic]. [Applause]"),
        ("books.", "books, 12."),
        ("books.", "books.\n\nTHE END"),
        ("books.", "book(s)."),
        ("Printing", "[P]rinting"),
        ("considered", "con-\nsidered"),
        ("considered", "con-\r\n  sidered"),
        ("considered", "con- sidered"),
        ("considered", "con\u00adsidered"),
        ("considered", "con¬\nsidered"),
        ("considered", "con[Pg 12]sidered"),
        ("considered", "con-[Pg 12]sidered"),
        ("considered", "con-\n\n[Pg 12]\n\nsidered"),
        ("considered", "con-\n12\nsidered"),
        ("then, for our purpose, may", "then (for our purpose) may"),
        ("then, for our purpose, may", "then, (for our purpose,) may"),
        ("then, for our purpose, may", "then ( for our\npurpose ), may"),
        ("then, for our purpose, may", "then [for our purpose] may"),
        ("then, for our purpose, may", "then (for our[2] purpose) may"),
        ("the art", "[the] art"),
    ],
)
def test_only_spoken_words_stay_and_they_are_whole(plain, dressed):
    [row] = [row for row in rows_of(CLEAN.replace(plain, dressed)) if row.rejected != "not_spoken"]
    assert (row.text.replace("may,", "may"), row.rejected, row.transcript_wer) == (CLEAN, None, 0)
    assert [row.text[: pause.offset] for pause in row.pauses] == ["Printing, then,"]


@pytest.mark.parametrize(
    ("said", "text", "expected"),
    [
        ("Chapter four. It was late.", "Chapter four\n\nIt was late.", ["Chapter four", "It was late."]),
        ("Chapter 4. It was late.", "CHAPTER IV.\nIt was late.", ["CHAPTER IV.", "It was late."]),
        ("Note it was late.", "Note: it was late.", None),
        ("Anna it was late.", "Anna: it was late.", None),
        ("We met at ten thirty today.", "We met at 10:30 today.", None),
        ("It was covid nineteen then.", "It was covid19 then.", None),
        ("Salt and pepper cost 5 dollars or 50 percent.", "Salt & pepper cost $5, or 50%.", None),
        ("Mister Lee ran 5 kilometres.", "Mr. Lee ran 5 km.", None),
        ("Ein und Ausgang sind hier.", "Ein- und Ausgang sind hier.", None),
        ("Ein- und Ausgang sind hier.", "Ein-\nund Ausgang sind hier.", ["Ein- und Ausgang sind hier."]),
        ("A self made man came.", "A self-\nmade man came.", ["A self-made man came."]),
        ("He came in 1455.", "He came (in 1455).", ["He came, in 1455."]),
        (
            "He came. It was late. He left.",
            "He came. (It was late.) He left.",
            ["He came.", "It was late.", "He left."],
        ),
        ("He said go home.", 'He said "[sic] go home [Pg 3]".', ['He said "go home".']),
    ],
)
def test_what_was_spoken_stays_whatever_it_looks_like(said, text, expected):
    rows = rows_of(text, [said])
    assert [(row.text, row.rejected, row.speaker) for row in rows] == [
        (sentence, None, "voice-1") for sentence in expected or [text]
    ]


def test_a_label_may_follow_a_word_that_looks_like_part_of_it():
    rows = rows_of("Thanks, BEN: any time.", ["Thanks", 0.4, "any time."])
    assert [(row.text, row.speaker) for row in rows][1:] == [("any time.", "BEN")]


def test_a_chinese_aside_and_label():
    [row] = rows_of("安娜：桥下（很高）有水【1】。", ["桥下 很高 有水。"], language="zh")
    assert (row.text, row.speaker) == ("桥下，很高，有水。", "安娜")


def test_what_was_left_out_is_stored_in_its_order():
    [row] = rows_of("0 166000 " + CLEAN.replace("may", "may [sic] [Pg 12]"))
    assert row.left_out == "0 166000 [sic] [Pg 12]"


def test_a_pause_at_a_dash_is_found():
    [row] = rows_of("It was late—nobody came.", ["It was late", 0.8, "nobody came."])
    assert [row.text[: pause.offset] for pause in row.pauses] == ["It was late—"]


@pytest.mark.parametrize("mark", ["[inaudible]", "<unk>", "(unclear 00:03)", "[?]", "xxx", "b***s"])
@pytest.mark.parametrize("asr_hears_it", [True, False])
@pytest.mark.parametrize("text", ["We sold {} at the fair.", "We sold {}.", "{} at the fair."])
def test_a_mark_that_stands_for_speech_rejects_its_sentence(mark, asr_hears_it, text):
    before, after = text.split("{}")
    said = [
        "It was late.",
        0.5,
        before,
        0.4,
        "boots" if asr_hears_it else "/boots",
        0.4,
        after.strip("."),
        0.5,
        "Nobody came.",
    ]
    rows = rows_of(f"It was late. {text.format(mark)} Nobody came.", said, confidence=0.8)
    assert [row.text for row in rows if not row.rejected] == ["It was late.", "Nobody came."]


@pytest.mark.parametrize(
    ("language", "heard", "right", "wrong"),
    [
        (
            "en",
            "fourteen fifty five",
            ["1455", "fourteen fifty-five", "MCDLV"],
            ["1892", "1456", "455", "145"],
        ),
        ("en", "fourteen fifty five", ["1455 [3]"], ["eighteen ninety-two", "fifteen fifty-five", "14"]),
        (
            "en",
            "1455",
            ["fourteen fifty-five", "one thousand four hundred and fifty-five"],
            ["1456", "1,555"],
        ),
        ("en", "nineteen oh five", ["1905"], ["1950"]),
        ("en", "sixteenth", ["16th", "XVI"], ["15th", "fifteenth", "XIV"]),
        ("en", "sixty", ["60"], ["16", "sixteen", "600"]),
        ("en", "three dollars and fifty cents", ["$3.50"], ["$4.50", "$3.15"]),
        ("en", "two million", ["2,000,000", "2 million"], ["200,000", "3 million", "two billion"]),
        ("en", "nineteen nineties", ["1990s"], ["1980s"]),
        ("en", "in fourteen fifty five", ["in 1455"], []),
        ("en", "a hundred and five", ["105"], ["150"]),
        ("en", "lunch", [], ["1892"]),
        ("de", "vierzehnhundertfünfundfünfzig", ["1455"], ["1892", "vierzehnhundertfünfundsechzig"]),
        ("de", "1984", ["neunzehnhundertvierundachtzig"], ["neunzehnhundertachtundvierzig"]),
        ("de", "drei Komma fünf", ["3,5"], ["3,6"]),
        ("de", "dritten", ["3."], ["4.", "vierten"]),
        ("fr", "quatre-vingt-dix-sept", ["97"], ["87"]),
        ("ru", "25", ["двадцать пять"], ["26"]),
    ],
)
def test_numbers_are_checked_by_value(language, heard, right, wrong):
    def kept(number):
        rows = rows_of(
            f"It was about {number} or so.",
            ["It was", 0.4, f"about {heard}", 0.4, "or so."],
            language=language,
        )
        return [row.text for row in rows if not row.rejected]

    assert [kept(number) for number in right] == [
        [f"It was about {n.removesuffix(' [3]')} or so."] for n in right
    ]
    assert [kept(number) for number in wrong] == [[]] * len(wrong)


@pytest.mark.parametrize("word", ["enormous", "two", "not", "a"])
@pytest.mark.parametrize(
    ("ratio", "kept"), [(3, "We saw {} ships go by."), (12, None), (25, "We saw ships go by.")]
)
def test_a_word_that_was_not_heard_stays_or_goes_only_if_the_model_is_sure(word, ratio, kept):
    [row] = rows_of(f"We saw {word} ships go by.", ["We saw ships go by."], ratio=ratio)
    assert (None if row.rejected else row.text) == (kept and kept.format(word))


@pytest.mark.parametrize(
    ("text", "ratio", "confidence", "is_kept"),
    [
        ("It took less time than that.", 5, 1.0, True),
        ("It took less time than that.", 11, 1.0, False),
        ("It took less time than that.", 11, 0.7, True),
        ("It took moore time than that.", 9, 1.0, True),
        ("It took moore time than that.", 20, 1.0, False),
        ("It took more time than that.", 99, 1.0, True),
    ],
)
def test_another_word_is_rejected_unless_it_may_have_been_misheard(text, ratio, confidence, is_kept):
    [row] = rows_of(text, ["It took more time than that."], ratio=ratio, confidence=confidence)
    assert (row.text, row.rejected) == (text, None if is_kept else "transcript_mismatch")


@pytest.mark.parametrize(
    ("said", "ratio", "is_kept"),
    [
        ("It was a matter of", 6, True),
        ("It was a matter in the", 2, True),
        ("And it was a matter", 2, True),
        ("It was a matter of", 10, False),
        ("It was a matter of great weight", 0, False),
        ("And it was a matter", 6, False),
        ("It was a um matter", 0, False),
        ("It was was a matter", 0, False),
    ],
)
def test_a_word_that_the_asr_only_guessed_rejects_nothing(said, ratio, is_kept):
    [row] = rows_of("It was a matter,", [said], ratio=ratio)
    if is_kept:
        assert (row.text, row.rejected, row.transcript_wer) == ("It was a matter,", None, 0)
        assert row.end_s - row.start_s == pytest.approx(0.06 * (len(said) + 1))
    else:
        assert row.rejected == "not_in_transcript"


HEARD = "No doubt, the impact in Paris had caused a flash. Did I see McKay?"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NO DOUBT THE IMPACT IN PARIS HAD CAUSED A FLASH DID I SEE MCKAY", HEARD),
        ("no doubt the impact in paris had caused a flash did i see mckay", HEARD),
        ("no doubt, the impact in paris had caused a flash. did i see mckay?", HEARD),
        ("No doubt the impact in Paris had caused a flash did I see McKay", HEARD),
        (
            "NO DOUBT THE IMPACT IN PARRIS HAD CAUSED A FLASH DID I SEE MCKAY",
            HEARD.replace("Paris", "Parris"),
        ),
        (
            "NO DOUBT THE IMPACT <COMMA> IN PARIS <comma> HAD CAUSED A FLASH <EXCLAMATIONPOINT> "
            "DID I SEE MCKAY <QUESTION_MARK>",
            "No doubt the impact, in Paris, had caused a flash! Did I see McKay?",
        ),
        ("No doubt the IMPACT in paris had caused a flash; did I see McKay.", None),
        ("no doubt the impact in paris had caused a flash, did i see mckay,", None),
    ],
)
def test_a_text_takes_the_case_and_punctuation_that_it_lacks_from_the_asr(text, expected):
    rows = rows_of(text, [HEARD])
    assert " ".join(row.text for row in rows if not row.rejected) == (expected or text)


@pytest.mark.parametrize("spaced", ["fre er and rounder", "freer and r o u n d e r", "freerand rounder"])
def test_spaces_that_the_model_rules_out_are_mended(spaced):
    text, said = f"It was {spaced}, they say.", ["It was freer and rounder they say."]
    assert spoken(rows_of(text, said, ratio=20)) == [("It was freer and rounder, they say.", None)]
    assert spoken(rows_of(text, said, ratio=2)) == [(text, None)]


@pytest.mark.parametrize(
    ("dressed", "is_kept"), [("**making", True), ("making**", True), ("m\ufffdking", False)]
)
def test_half_an_emphasis_costs_nothing_and_a_lost_letter_its_sentence(dressed, is_kept):
    rows = rows_of(CLEAN.replace("making", dressed))
    assert [row.text for row in rows if not row.rejected] == [CLEAN] * is_kept


MARKS = st.sampled_from(
    [*"[](){}<>*_-—:.,\"'#|^²1 \n", "\n\n", "<i>", "&amp;", "[sic]", "(laughs)", ">>", "ANNA:"]
)


def dressed_in(pieces, marks, separator):
    pieces = list(pieces)
    for at, mark in sorted(marks, reverse=True):
        pieces.insert(at, mark)
    return separator.join(pieces)


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), MARKS), max_size=8))
def test_strewn_marks_add_no_word_and_between_words_they_cost_none(marks):
    # A mark inside a word may reject its sentence, but never the whole recording.
    rows = rows_of(dressed_in(CLEAN, marks, ""))
    assert rows
    for row in rows:
        assert row.rejected or not regex.search(r"(?i)\b(anna|sic|laughs|amp)\b", row.text)

    # An opening bracket could put spoken words inside an aside such as <unk>, which may reject them.
    at_spaces = [(len(CLEAN[:at].split()), mark) for at, mark in marks if mark not in set("[({<")]
    texts, rejections = zip(*spoken(rows_of(dressed_in(CLEAN.split(), at_spaces, " "))), strict=True)
    assert spoken_form("".join(texts)) == spoken_form(CLEAN)
    assert not any(rejections)


def test_a_guess_after_a_pause_gives_its_place_back_to_the_last_word():
    [row] = rows_of("No time is occupied, or", ["No time is occupied or", 0.4, "quite"], ratio=1)
    assert (row.text, row.rejected) == ("No time is occupied, or", None)
    assert [row.text[: pause.offset] for pause in row.pauses] == ["No time is occupied,"]


@pytest.mark.parametrize(
    ("said", "is_kept"),
    [
        ("It cost five million dollars in all.", True),
        ("It cost $5 million yesterday in all.", False),
        ("It cost five million dollars in fact all.", False),
    ],
)
def test_a_symbol_excuses_only_its_own_word(said, is_kept):
    [row] = rows_of("It cost $5 million in all.", [said])
    assert (row.rejected is None) == is_kept
