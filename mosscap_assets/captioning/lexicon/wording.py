"""Turning a stored clip's slots into English. Captions and training rows both get their words here."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict

from mosscap_assets.captioning.lexicon import Lexicon, concept_of, slot_for
from mosscap_resources.errors import MosscapError

LITERAL = "="
"""Starts a slot that holds a user's own phrase, which is never rotated."""
NEVER_ALONE = ("measured:", "performed:")
PICKS = 61
SENTENCE_STRIDE = 7
INSTRUCTION = -1
"""The position of the instruction, where a sentence has its index."""


class StoredSentence(TypedDict):
    text: str
    tokens: int
    """Its share of the clip's frames, up to the start of the next sentence."""
    delivery: NotRequired[list[str]]
    emotions: NotRequired[list[str]]
    note: NotRequired[str]
    burst: NotRequired[str]
    pause: NotRequired[float]
    pauses: NotRequired[list[tuple[int, float]]]
    """The silences inside it: how many characters of `text` come before each, and its seconds."""
    span: NotRequired[tuple[float, float]]
    pause_spans: NotRequired[list[tuple[float, float]]]
    burst_span: NotRequired[tuple[float, float]]
    """Spans are in seconds from the clip's start. A burst has one only if it was heard."""


class StoredClip(TypedDict):
    """All that a variant is rendered from. Lists, `note`, `burst`, `pace`, `feeling`, `drift` hold slots."""

    id: str
    language: str
    tokens: int
    style: str
    sentences: list[StoredSentence]
    who: NotRequired[str]
    persona: NotRequired[str]
    voice: NotRequired[list[str]]
    pace: NotRequired[str]
    manner: NotRequired[list[str]]
    mood: NotRequired[list[str]]
    feeling: NotRequired[str]
    drift: NotRequired[str]
    bursts: NotRequired[list[str]]
    scene: NotRequired[str]
    recording: NotRequired[list[str]]
    flaws: NotRequired[list[str]]
    """No variant leaves these out, or the model would learn to produce them unasked."""
    corrected: NotRequired[bool]
    """The user wrote one of its captions or bursts, so its first variant keeps them."""


class Wording:
    """One choice of synonyms. A slot's word depends on the salt, its position and its concept alone."""

    __slots__ = ("_picks", "_slots", "in_instruction", "inline")

    def __init__(self, lexicon: Lexicon, salt: str) -> None:
        self._slots = lexicon.slots
        self._picks = hashlib.blake2b(salt.encode(), digest_size=PICKS).digest()
        self.inline: list[str] = []
        self.in_instruction: list[str] = []
        """With `inline`: the phrases given out so far."""

    def phrase(self, slot: str, position: int = INSTRUCTION) -> str:
        words = self._words(slot, position)
        (self.in_instruction if position == INSTRUCTION else self.inline).append(words)
        return words

    def _words(self, slot: str, position: int) -> str:
        try:
            offset, wordings = self._slots[slot]
        except KeyError:
            if slot.startswith(LITERAL):
                return slot[1:]
            raise MosscapError(
                f"The lexicon has no phrase for {concept_of(slot)}, which a stored clip uses. "
                "Run `mosscap run` again after editing the lexicon."
            ) from None
        return wordings[self._picks[(offset + SENTENCE_STRIDE * position) % PICKS] % len(wordings)]

    def phrases(self, sentence: StoredSentence, position: int, *, emotions: bool = True) -> list[str]:
        slots = sentence.get("delivery", [])
        if emotions and "emotions" in sentence:
            slots = slots + sentence["emotions"]
        if "note" in sentence and (slots or not sentence["note"].startswith(NEVER_ALONE)):
            slots = [*slots, sentence["note"]]
        return [self.phrase(slot, position) for slot in slots]

    def rich_instruction(self, clip: StoredClip, *, bursts: bool = True, emotions: Sequence[str] = ()) -> str:
        """`emotions` are slots moved here from the text; they follow the clip's own."""
        phrase = self.phrase
        if "persona" in clip:
            parts = [clip["persona"]]
        else:
            voice = [_listed([phrase(slot) for slot in clip["voice"]])] if "voice" in clip else []
            pace = [phrase(clip["pace"])] if "pace" in clip else []
            parts = [", ".join([clip["who"], *voice, *pace]) + "."]
        if "manner" in clip:
            parts.append(_sentence(_listed([phrase(slot) for slot in clip["manner"]]) + " throughout"))
        if "mood" in clip:
            parts.append(_sentence(_listed([phrase(slot) for slot in clip["mood"]]) + " overall"))
        # Emotions get a sentence of their own, out of reach of an adverb that the gate did not allow them.
        if "feeling" in clip:
            parts.append(f"Sounds {phrase(clip['feeling'])}.")
        if emotions:
            lead = "Sounds" if len(clip["sentences"]) == 1 else "At times"
            parts.append(f"{lead} {_listed([phrase(slot) for slot in emotions])}.")
        if "drift" in clip:
            parts.append(_sentence(phrase(clip["drift"])))
        if bursts and "bursts" in clip:
            parts.append(self.vocal_sounds(clip["bursts"]))
        if "scene" in clip:
            parts.append(clip["scene"])
        if sound := clip.get("flaws", []) + clip.get("recording", []):
            parts.append(_sentence(", ".join([phrase(slot) for slot in sound])))
        return " ".join(parts)

    def vocal_sounds(self, slots: Iterable[str]) -> str:
        return f"Vocal sounds: {', '.join(map(self.phrase, slots))}."

    def short_instruction(self, clip: StoredClip) -> str:
        """A tag as a user would dash it off: "young woman, warm, subdued"."""
        # Nobody dashes off "medium-pitched" when there is more to say.
        voice = sorted(clip.get("voice", []), key=lambda slot: slot.startswith("voice.pitch:"))
        leading = [slots[0] for slots in (voice, clip.get("manner") or clip.get("mood")) if slots]
        slots = [slot_for(concept_of(slot)) for slot in leading]
        if "feeling" in clip:
            slots.append(clip["feeling"])
        return ", ".join([clip["who"].partition(" ")[2], *map(self.phrase, slots + clip.get("flaws", []))])

    def speaker_instruction(self, clip: StoredClip) -> str:
        return ", ".join([clip["who"], *map(self.phrase, clip.get("flaws", []))]) + "."


def caption_of(phrases: Sequence[str], style: str) -> str:
    return " ".join(map(_sentence, phrases)) if style == "sentences" else ", ".join(phrases)


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _listed(phrases: Sequence[str]) -> str:
    return phrases[0] if len(phrases) == 1 else f"{', '.join(phrases[:-1])} and {phrases[-1]}"
