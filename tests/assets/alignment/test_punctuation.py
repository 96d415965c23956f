import pytest

from mosscap_assets.alignment.punctuation import restore_punctuation
from mosscap_assets.alignment.tokens import join, tokenize
from mosscap_resources.inference.client import completed
from tests.inference import finish


def restored(heard, likelihoods, language="en", confidence=None):
    """A bar is a pause. The ASR's own text scores 0, and others by their ending, or else -9."""
    tokens, time_s = [], 0.0
    for phrase in heard.split("|"):
        for token in tokenize(phrase):
            token.start_s, token.end_s, token.space = (
                time_s,
                (time_s := time_s + 0.3),
                " " * (language == "en"),
            )
            token.confidence = confidence
            tokens.append(token)
        time_s += 0.5

    def score(queries):
        def of(text):
            return next((value for ending, value in likelihoods.items() if text.endswith(ending)), -9)

        return completed([[0, *map(of, texts[1:])] for _, texts in queries])

    result = finish(restore_punctuation(tokens, language, score))
    assert result[-1].end_s == tokens[-1].end_s
    return join(result)


@pytest.mark.parametrize(
    ("heard", "likelihoods", "expected"),
    [
        ("what have we here?", {}, "What have we here?"),
        ("iPhones ring.", {}, "iPhones ring."),
        ("How dare you,", {"you.": -1, "you!": 0}, "How dare you!"),
        ("Just let me", {"me.": -5}, "Just let me..."),
        ("You fool | How dare you?", {"fool! How dare you?": -3}, "You fool! How dare you?"),
        ("We met | Anna there.", {}, "We met Anna there."),
        ("You are a coward, said", {"said.": -1, "coward.": 4}, "You are a coward."),
        ("It was late uh", {"uh.": -1, "late.": 4}, "It was late uh."),
    ],
)
def test_the_model_chooses_the_missing_stops(heard, likelihoods, expected):
    assert restored(heard, likelihoods) == expected


@pytest.mark.parametrize(
    ("confidence", "expected"), [(0.2, "Turn the wheel."), (0.9, "Turn the wheel, said.")]
)
def test_an_unsure_last_word_needs_less_evidence_against_it(confidence, expected):
    assert restored("Turn the wheel, said", {"said.": -2, "wheel.": 0}, confidence=confidence) == expected


def test_each_script_gets_its_own_stop_or_none():
    assert restored("你好吗", {"吗？": 0}, "zh") == "你好吗？"
    assert restored("สวัสดี", {".": 5}, "th") == "สวัสดี"
