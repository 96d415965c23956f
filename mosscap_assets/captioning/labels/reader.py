"""Understands an emotion and its intensity as people write them."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from pydantic import Field
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from mosscap_assets.captioning.lexicon import Lexicon, concept_of, load_lexicon, slot_for
from mosscap_assets.captioning.lexicon.concepts import EFFORTS
from mosscap_assets.captioning.lexicon.intensity import EXTREMELY, NOTABLY, SOMEWHAT, VERY
from mosscap_resources.config.section import Section

NEUTRAL = "neutral"
MAX_LABELS = 3
# Each name, then what else corpora call it.
_OTHER_NAMES = {
    NEUTRAL: "neu neutrality normal default plain no_emotion neutre neutro neutrale 中立 中性",
    "angry": "ang rage wut ärger colère rabbia ira enojo raiva 生气 愤怒",
    "happy": "hap freude joie gioia alegría alegria felicidad 快乐 开心 高兴",
    "sad": "trauer tristesse tristezza tristeza 伤心 悲伤",
    "scared": "fea fright angst peur paura miedo medo 恐惧 害怕",
    "disgusted": "dis ekel dégoût disgusto asco nojo 厌恶",
    "surprised": "sur sup ps pleasant_surprise pleasant_surprised überraschung sorpresa surpresa 惊喜 惊讶",
    "excited": "exc",
    "frustrated": "fru",
    "calm": "cal",
    "bored": "bor boredom langeweile",
    "anxious": "anxiety",
    "curious": "curiosity",
    "annoyed": "annoyance",
    "terrified": "terror",
    "panicked": "panic",
    "heartbroken": "grief",
}
_INTENSITIES = {
    SOMEWHAT: "low lo mild weak slight slightly little a_little somewhat subtle light",
    NOTABLY: "normal medium md mid med moderate average default regular unspecified xx",
    VERY: "high hi strong very intense",
    EXTREMELY: "extreme extremely very_high very_strong max maximum",
}
_ENDINGS = re.compile(r"(?<=\w\w)(i?ness|i?ly|ion|ment|ing|ed|ful|ous|[eys])+$")


class LabelSettings(Section):
    """What your own emotion and intensity labels mean, if they are codes or numbers."""

    emotions: dict[str, str] = Field(
        default_factory=dict,
        description='Maps your values to words of the lexicon, such as { "05" = "angry" }. "" ignores a '
        "value.",
    )
    intensities: dict[str, str] = Field(
        default_factory=dict,
        description='Maps your values to low, normal, high or extreme, such as { "02" = "high" }.',
    )


class LabelReader:
    def __init__(self, lexicon: Lexicon, settings: LabelSettings) -> None:
        self._lexicon = lexicon
        self._emotions, self._intensities = (
            {_plain(theirs): ours for theirs, ours in each.items()}
            for each in (settings.emotions, settings.intensities)
        )
        known = {name: slot for name, slot in _default_names().items() if slot in lexicon.slots}
        self._names = {NEUTRAL: NEUTRAL} | known | _names(lexicon)
        others = {other: name for name, each in _OTHER_NAMES.items() for other in _listed(each)}
        self._others = {other: self._names[name] for other, name in others.items() if name in self._names}
        by_stem = defaultdict(list)
        for name, slot in self._names.items():
            by_stem[_ENDINGS.sub("", name)].append(slot)
        self._stems = {stem: own[0] for stem, own in by_stem.items() if len({*map(concept_of, own)}) == 1}
        self._levels = {name: level for level, each in _INTENSITIES.items() for name in _listed(each)}

    def slots(self, emotion: str, intensity: str | None = None) -> list[str] | None:
        """An empty list for neutral speech, and None for a value that is ignored or not understood."""
        meant = self._emotions.get(_plain(emotion), emotion)
        found = (
            [whole] if (whole := self._slot(meant)) else map(self._slot, re.split(r"[,;|/+&]| and ", meant))
        )
        slots = list(found)
        if None in slots or len(slots) > MAX_LABELS:
            return None
        level = self._level(intensity or "") or NOTABLY
        named = {concept_of(slot): slot for slot in slots if slot and slot != NEUTRAL}
        return [self._at_level(slot, level) for slot in named.values()]

    def emotion_problem(self, emotion: str) -> str | None:
        meant = self._emotions.get(_plain(emotion), emotion)
        if not meant or self.slots(emotion) is not None:
            return None
        plain_words = (name for name, slot in self._names.items() if " " not in name or slot.endswith(":0"))
        nearest = extractOne(_plain(meant), list(plain_words), scorer=OSA.normalized_similarity)
        return (
            f"the nearest known is {nearest[0]!r}" if nearest and nearest[1] else "it resembles no known word"
        )

    def intensity_problem(self, intensity: str) -> str | None:
        is_ignored = self._intensities.get(_plain(intensity)) == ""
        return None if is_ignored or self._level(intensity) else "it is not low, normal, high or extreme"

    def _slot(self, words: str) -> str | None:
        name = _plain(words)
        # Only an inflected word is matched by its stem: "test" is not "testy".
        by_stem = self._stems.get(stem) if (stem := _ENDINGS.sub("", name)) != name else None
        return self._names.get(name) or self._others.get(name) or by_stem

    def _level(self, intensity: str) -> int | None:
        return self._levels.get(_plain(self._intensities.get(_plain(intensity), intensity)))

    def _at_level(self, slot: str, level: int) -> str:
        """A word that has a strength of its own keeps it."""
        forms = {"0": 0 if level == NOTABLY else level, "2m": "3m" if level >= VERY else "2m"}
        graded = slot_for(concept_of(slot), forms.get(slot.rpartition(":")[2], ""))
        return graded if graded in self._lexicon.slots else slot


def _plain(words: str) -> str:
    """A spreadsheet drops the zero of 05."""
    plain = " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", words[:200]).casefold()))
    return str(int(plain)) if words.strip().isdecimal() else plain if re.search(r"[^\d ]", plain) else words


def _listed(names: str) -> list[str]:
    return names.replace(" ", "\n").replace("_", " ").splitlines()


def _names(lexicon: Lexicon) -> dict[str, str]:
    """Each phrase and each concept's own name, with the slot that words it most closely."""
    names: dict[str, str] = {}
    concepts, styles = set(lexicon.phrases.values()), lexicon.words.styles
    worded = (item for slots in lexicon.by_style.values() for item in slots.items())
    for slot, (_, phrases) in sorted(worded, key=lambda item: not item[0].endswith((":0", ":2m", ":4s"))):
        for phrase in dict.fromkeys(phrases) if concept_of(slot) in concepts else ():
            names.setdefault(_plain(phrase), slot)
    for concept in filter(lexicon.has, (*EFFORTS, *lexicon.words.emotions)):
        names = {
            _plain(part): slot_for(concept) for part in (concept, *re.split("/|&| and ", concept))
        } | names
    return names | {_plain(style): slot_for(style) for style in styles}


@cache
def _default_names() -> dict[str, str]:
    return _names(load_lexicon())
