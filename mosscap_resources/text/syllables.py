"""How many syllables a text takes to say, in any script and without a dictionary."""

import unicodedata

import regex

_ALPHABET = r"\p{Latin}\p{Cyrillic}\p{Greek}"
_VOWELS = regex.compile(r"[aeiouyæøœıаеиоуыэюяіїєъαεηιουω]+")
_SOUND = regex.compile(rf"sch|[tscpg]h|ck|ng|qu|[aeiou]{{2}}|([{_ALPHABET}])\1?")
_SYLLABLE_SIGN = regex.compile(r"(?![ゃゅょャュョ])[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ー]")
_OTHER_LETTER = regex.compile(rf"(?![{_ALPHABET}\p{{Han}}\p{{Hira}}\p{{Kana}}\p{{Hangul}}ー])\p{{L}}")
_SOUNDS_IN_A_SYLLABLE = 2.45
_OTHER_LETTERS_IN_A_SYLLABLE = 2.0
_BEATS_IN_A_KANJI = 1.7
_SYLLABLES_IN_A_DIGIT = 1.5


def syllables(text: str, language: str) -> float:
    """In an alphabet, a syllable of many sounds counts for more than one of few, since it takes longer."""
    bare = regex.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.lower()))
    alphabetic = (len(_VOWELS.findall(bare)) + len(_SOUND.findall(bare)) / _SOUNDS_IN_A_SYLLABLE) / 2
    kanji = len(regex.findall(r"\p{Han}", text)) if language == "ja" else 0
    signs = len(_SYLLABLE_SIGN.findall(text)) + kanji * (_BEATS_IN_A_KANJI - 1)
    others = len(_OTHER_LETTER.findall(text)) / _OTHER_LETTERS_IN_A_SYLLABLE
    return alphabetic + signs + others + guessed_syllables(text)


def guessed_syllables(text: str) -> float:
    """Those of its figures, which may be read out in many ways."""
    return len(regex.findall(r"\p{Nd}", text)) * _SYLLABLES_IN_A_DIGIT
