import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mosscap_assets.alignment.quality_measures import in_wrong_script
from mosscap_assets.alignment.splitting import mark_sentence_ends
from mosscap_assets.alignment.tokens import Token, join, split_where, tokenize
from mosscap_assets.alignment.transcripts.matching import match, word_error_rate


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Dr. Lee paid 3.50 in the U.S. last week.", "It was fine."]),
        ("en", ["Mr. J. Smith met the U.S. Army.", "So did I.", "We lost 3.", "No.", "Never."]),
        ("en", ['"Stop.', 'Go home!" she said.', '"Why?"', "Well... maybe."]),
        ("de", ["Wir kommen am 3. Mai, z. B. mit Dr. Roth.", "Das ist der 2. Versuch bzw. Anlauf.", "Gut."]),
        ("fr", ["M. Dupont est là.", "« Vraiment ? »", "Oui !"]),
        ("es", ["¿Vienes?", "¡Claro, Sr. Ruiz!"]),
        ("sv", ["Det var sent.", "Ingen kom."]),
        ("ja", ["「行くの？」", "はい。", "3.5キロです！"]),
        ("hi", ["देर हो गई।", "कोई नहीं आया।"]),
    ],
)
def test_sentence_ends(language, sentences):
    tokens = tokenize(("" if language == "ja" else " ").join(sentences))
    mark_sentence_ends(tokens, language)
    assert [join(group) for group in split_where(tokens, lambda left, _: left.ends_sentence)] == sentences


@given(st.text("ab1 \n.,«»\"'([¿$-—好。「」ก้é", max_size=30))
def test_tokens_give_the_text_back(text):
    text = text + " word " + text
    assert join(tokenize(text)) == " ".join(text.split())


@pytest.mark.parametrize(
    ("written", "heard", "rate"),
    [
        ("Die Thür gehet auf", "die Tür geht auf.", 0),
        ("im Jahr neunzehnhundertvierundachtzig", "im Jahr 1984", 0),
        ("about 25 or 30", "about 25 or 71", 0.25),
        ("z. B. mit Dr. Roth", "zum Beispiel mit Doktor Roth", 0),
        ("wir gehen da.", "wir gehen daneben", pytest.approx(5 / 7 / 3)),
        ("one two three four", "", 1),
    ],
)
def test_word_error_rate(written, heard, rate):
    assert word_error_rate(written, heard, "de") == rate


def test_a_twelve_hour_transcript_is_matched_around_a_chapter_nobody_read():
    rng = np.random.default_rng(0)
    written = [f"w{number}" for number in rng.zipf(1.3, 110_000)]
    heard = written[:50_000] + written[53_000:]
    heard[::25] = ["x"] * len(heard[::25])
    blocks = match(*(list(map(Token, side)) for side in (written, heard)))
    unmatched = max(blocks, key=lambda block: block.ref.stop - block.ref.start)
    assert (unmatched.ref.start, unmatched.ref.stop) == pytest.approx((50_000, 53_000), abs=30)


@pytest.mark.parametrize(
    ("text", "language", "wrong"),
    [
        ("Купил iPhone.", "ru", False),
        ("Kupil telefon.", "ru", True),
        ("1984.", "ko", False),
        ("コーヒーと水", "ja", False),
    ],
)
def test_wrong_script(text, language, wrong):
    assert in_wrong_script(text, language) == wrong
