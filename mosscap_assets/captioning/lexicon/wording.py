"""Turning a stored clip's slots into English. Captions and training rows both get their words here."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NotRequired, TypedDict

from mosscap_assets.captioning.lexicon import Lexicon, concept_of, slot_for
from mosscap_assets.captioning.lexicon.concepts import EFFORTS
from mosscap_assets.captioning.lexicon.intensity import BARE
from mosscap_resources.errors import MosscapError
from mosscap_resources.text.formatting import with_article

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
    """The scorer's, or else the sentence's labels, whatever their kind."""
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
    subject: NotRequired[str]
    """She or He, where the gender is stated."""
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

    __slots__ = ("_lexicon", "_picks", "_style", "in_instruction", "inline", "said")

    def __init__(self, lexicon: Lexicon, salt: str, style: str = "keywords") -> None:
        self._lexicon, self._style = lexicon, style
        self._picks = hashlib.blake2b(salt.encode(), digest_size=PICKS).digest()
        self.inline: list[str] = []
        self.in_instruction: list[str] = []
        self.said: list[str] = []
        """With `inline`: the phrases given out so far."""

    def phrase(self, slot: str, position: int = INSTRUCTION) -> str:
        words = self._words(slot, position)
        (self.in_instruction if position == INSTRUCTION else self.inline).append(words)
        self.said.append(slot)
        return words

    def concepts(self) -> list[str]:
        """Those of all the phrases so far."""
        return sorted({concept for slot in self.said if (concept := meaning_of(slot, self._lexicon))})

    def _words(self, slot: str, position: int) -> str:
        slots = self._lexicon.slots if position == INSTRUCTION else self._lexicon.by_style[self._style]
        try:
            offset, wordings = slots[slot]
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

    def in_prose(self, slot: str) -> str:
        """The slot of the verb that says the same, where the lexicon has one."""
        verb = slot_for("manner." + concept_of(slot).removesuffix("+"))
        return verb if verb in self._lexicon.slots else slot

    def rich_instruction(self, clip: StoredClip, moved: Sequence[str] = (), *, bursts: bool = True) -> str:
        """`moved` are the slots of emotions, vocal effort and bursts that the row's text leaves out."""
        parts = [clip["persona"] if "persona" in clip else self._person(clip)]
        sounds = [slot for slot in moved if slot.startswith("burst.")] + clip.get("bursts", []) * bursts
        styles = [slot for slot in moved if concept_of(slot) in self._lexicon.words.styles]
        passing = [slot for slot in moved if slot not in sounds + styles]
        # The emotion comes first, out of reach of an adverb that the gate did not allow it.
        steady = [*filter(None, [clip.get("feeling")]), *clip.get("mood", []), *clip.get("manner", [])]
        subject, is_one = clip.get("subject", "The speaker"), len(clip["sentences"]) == 1
        if is_one:
            steady, passing = passing + steady, []
        if "drift" in clip:
            parts.append(
                f"{subject} {self._predicate(steady) + ',' if steady else 'is'} {self.phrase(clip['drift'])}."
            )
        elif steady:
            parts.append(f"{subject} {self._predicate(steady)}{'' if is_one else ' throughout'}.")
        if passing:
            parts.append(f"At times {subject.lower()} {self._predicate(passing)}.")
        if styles:  # The user's phrase may not read after "sounds".
            parts.append(f"Style: {', '.join(map(self.phrase, styles))}.")
        if sounds:
            parts.append(self.vocal_sounds(sounds))
        if "scene" in clip:
            parts.append(clip["scene"])
        if sound := clip.get("flaws", []) + clip.get("recording", []):
            parts.append(_sentence(", ".join([self.phrase(slot) for slot in sound])))
        return " ".join(parts)

    def _person(self, clip: StoredClip) -> str:
        before, after = list[str](), list[str]()
        for slot in clip.get("voice", []):
            phrase = self.phrase(slot)
            has_adverb = not slot.endswith(f":{BARE}")
            (before if phrase.count(" ") <= has_adverb and "voice" not in phrase else after).append(phrase)
        voice = f" with {with_article(', '.join(before))} voice" if before else ""
        pace = [self.phrase(clip["pace"])] if "pace" in clip else []
        return ", ".join([clip["who"] + voice, *after, *pace]) + "."

    def _predicate(self, slots: Sequence[str]) -> str:
        verbs = [self.phrase(verb) for slot in slots if (verb := self.in_prose(slot)) != slot]
        adjectives = [self.phrase(slot) for slot in slots if self.in_prose(slot) == slot]
        return " and ".join([*verbs, f"sounds {_listed(adjectives)}"] if adjectives else verbs)

    def vocal_sounds(self, slots: Iterable[str]) -> str:
        return f"Vocal sounds: {', '.join(map(self.phrase, slots))}."

    def short_instruction(self, clip: StoredClip, moved: Sequence[str] = ()) -> str:
        """A tag as a user would dash it off: "young woman, warm, subdued"."""
        # Nobody dashes off "medium-pitched" when there is more to say.
        voice = sorted(clip.get("voice", []), key=lambda slot: slot.startswith("voice.pitch:"))
        leading = [slots[0] for slots in (voice, clip.get("manner") or clip.get("mood")) if slots]
        slots = [slot_for(concept_of(slot)) for slot in leading]
        slots += [*filter(None, [clip.get("feeling")]), *moved, *clip.get("flaws", [])]
        return ", ".join([clip["who"].partition(" ")[2], *map(self.phrase, slots)])

    def speaker_instruction(self, clip: StoredClip) -> str:
        return ", ".join([clip["who"], *map(self.phrase, clip.get("flaws", []))]) + "."


def meaning_of(slot: str, lexicon: Lexicon) -> str | None:
    """The slot's concept. A user's own phrase has one only if a lexicon knows it."""
    if slot.startswith(LITERAL):
        return lexicon.meaning(slot[1:]) or lexicon.meaning(slot[1:].casefold().removesuffix("."))
    if (concept := concept_of(slot)).startswith("manner."):
        return (name := concept.removeprefix("manner.")) + "+" * (name not in EFFORTS)
    return concept


def caption_of(phrases: Sequence[str], style: str) -> str:
    return " ".join(map(_sentence, phrases)) if style == "sentences" else ", ".join(phrases)


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _listed(phrases: Sequence[str]) -> str:
    return phrases[0] if len(phrases) == 1 else f"{', '.join(phrases[:-1])} and {phrases[-1]}"
