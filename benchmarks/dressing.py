"""A clean transcript as an e-book or as subtitles would have it."""

from collections.abc import Sequence

import numpy as np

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
