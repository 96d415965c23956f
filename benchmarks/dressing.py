"""A clean transcript as an e-book or as subtitles would have it."""

from collections.abc import Sequence

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from mosscap_assets.alignment.tokens import join, spoken_form, tokenize
from mosscap_resources.records import Cue

_HEAD = "Title: Collected Works\nLanguage: Various\n\n[Illustration: The frontispiece.]\n\nCHAPTER XII.\n\n"
_FOOT = "\n\n[Footnote 1: So in the first edition.]\n\n*** END OF THIS E-BOOK ***\n"
_AROUND_A_WORD = (
    "_{}_", "**{}**", "<i>{}</i>", "{}[1]", "{}²", "[Pg 12] {}", "{} [sic]", "{}\n\n[Illustration]\n\n",
    "{}\n\n47\n\nCOLLECTED WORKS\n\n", "{}&nbsp;",
)  # fmt: skip


def as_ebook(text: str, rng: np.random.Generator) -> str:
    """One word in six is dressed, and lines end within words."""
    words = []
    for number, word in enumerate(text.split(), 1):
        if number % 9 == 0 and len(word) > 5 and word.isalpha():
            word = f"{word[:3]}-\n{word[3:]}"
        elif rng.random() < 1 / 6:
            word = _AROUND_A_WORD[rng.integers(len(_AROUND_A_WORD))].format(word)
        words.append(word + ("\n" if number % 9 == 0 else " "))
    return _HEAD + "".join(words) + _FOOT


def as_subtitles(
    words: Sequence[tuple[str, float]], late_s: float, rng: np.random.Generator
) -> tuple[Cue, ...]:
    """From words with their starts. Cues break after 3 to 8 words, wherever that is."""
    cues, first = [], 0
    while first < len(words):
        part = words[first : first + rng.integers(3, 9)]
        text = ("[Music] " if rng.random() < 0.1 else "") + " ".join(word for word, _ in part)
        cues.append(Cue(max(0.0, part[0][1] + late_s), part[-1][1] + 0.4 + max(late_s, -0.3), text))
        first += len(part)
    return tuple(cues)


CHANGES = ("added", "dropped", "changed", "changed to its nearest")


def bare_words(text: str) -> list[str]:
    return [regex.sub(r"^\W+|\W+$", "", token.text).lower() for token in tokenize(text)]


def with_wrong_word(text: str, change: str, words: list[str], rng: np.random.Generator) -> str:
    """The new word is drawn from the running `words` of its language, half the time from the short ones."""
    tokens = tokenize(text)
    at = rng.integers(len(tokens))
    old, is_short = spoken_form(tokens[at].text), rng.random() < 0.5
    others = [word for word in words if spoken_form(word) != old]
    new = str(rng.choice([word for word in others if len(word) <= 3 or not is_short] or others))
    if "nearest" in change:
        new = min(sorted(others), key=lambda word: Levenshtein.normalized_distance(spoken_form(word), old))
    if change == "added":
        tokens[at].text = new + tokens[-1].space + tokens[at].text
    elif change == "dropped" and len(tokens) > 1:
        del tokens[at]
    else:
        tokens[at].text = new + regex.search(r"\W*$", tokens[at].text)[0]
    return join(tokens)
